#include <numbers>

#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

/// The angle of the point (x, y), where x >= 0. Each step adds the tangent of what is left, which
/// cubes the error, and the last one has the angle's gradient.
Tensor angle_of(const Tensor& y, const Tensor& x) {
  Tensor angle = y / (abs(y) + x) * (std::numbers::pi / 2);
  for (int step = 0; step < 3; ++step) {
    const Tensor guess = angle.detach();
    const Tensor sine = sin(guess);
    const Tensor cosine = cos(guess);
    angle = guess + (y * cosine - x * sine) / (x * cosine + y * sine);
  }
  return angle;
}

Tensor arc_tangent(const Call& call) {
  constexpr double kAsGoodAsInfinite = 1e18;
  return angle_of(clamp(call[0], -kAsGoodAsInfinite, kAsGoodAsInfinite), call.context().ones({}));
}

Tensor arc_sine(const Call& call) {
  const Tensor x = call[0];
  return angle_of(x, sqrt((1 - x) * (1 + x)));
}

Tensor arc_cosine(const Call& call) {
  const Tensor x = call[0];
  return 2 * angle_of(sqrt(1 - x), sqrt(1 + x));
}

// These two go by half of x, since exp(x) overflows before they do.
Tensor hyperbolic_sine(const Call& call) {
  const Tensor half = call[0] / 2;
  const Tensor up = expm1(half);
  const Tensor down = expm1(-half);
  return (up - down) * ((up + down) / 2 + 1);
}

Tensor hyperbolic_cosine(const Call& call) {
  const Tensor half = call[0] / 2;
  const Tensor gap = expm1(half) - expm1(-half);
  return gap / 2 * gap + 1;
}

/// From here on the area functions grow as the logarithm, and their formulas might overflow.
constexpr double kLarge = 1e9;

Tensor area_sine(const Call& call) {
  const Tensor signs = 1 - 2 * lt(call[0], 0);
  const Tensor size = call[0] * signs;
  const Tensor small = minimum(size, kLarge);
  const Tensor square = small * small;
  return signs * (log1p(small + square / (1 + sqrt(1 + square))) + log(maximum(size / kLarge, 1)));
}

Tensor area_cosine(const Call& call) {
  const Tensor x = call[0];
  const Tensor small = minimum(x, kLarge);
  return log1p(small - 1 + sqrt(small - 1) * sqrt(small + 1)) + log(maximum(x / kLarge, 1));
}

constexpr auto kTrigonometry = std::to_array<Operator>({
    {"Sin", 7, "D", "", [](const Call& call) { return sin(call[0]); }},
    {"Cos", 7, "D", "", [](const Call& call) { return cos(call[0]); }},
    {"Tan", 7, "F", "", [](const Call& call) { return sin(call[0]) / cos(call[0]); }},
    {"Asin", 7, "F", "", arc_sine},
    {"Acos", 7, "F", "", arc_cosine},
    {"Atan", 7, "F", "", arc_tangent},
    {"Sinh", 9, "F", "", hyperbolic_sine},
    {"Cosh", 9, "F", "", hyperbolic_cosine},
    {"Tanh", 6, "D", "", [](const Call& call) { return tanh(call[0]); }},
    {"Asinh", 9, "F", "", area_sine},
    {"Acosh", 9, "F", "", area_cosine},
    {"Atanh", 9, "F", "", [](const Call& call) { return (log1p(call[0]) - log1p(-call[0])) / 2; }},
});

}  // namespace

Operators trigonometry_operators() { return kTrigonometry; }

}  // namespace ferrule::onnx
