// Activation functions and softmax.
#include <cmath>
#include <limits>
#include <numbers>

#include "map.hpp"

namespace reference::kernels {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// (1 + erf(x / sqrt(2))) / 2, in a form that does not cancel for negative x.
double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

/// Likewise, (1 + tanh(u)) / 2 is written as logistic(2 * u).
double approximate_normal_cdf(double x) {
  const double u = std::numbers::sqrt2 * std::numbers::inv_sqrtpi * (x + 0.044715 * x * x * x);
  return logistic(2 * u);
}

/// Writes `finish(x - max, sum(exp(x - max)))` along each line. Subtracting the line's maximum
/// keeps exp from overflowing.
void normalize_lines(const Call& call, int64_t dim,
                     double (*finish)(double shifted, double total)) {
  const View input = call.input();
  const View output = call.output();
  for_each_line(input, dim, [&](const Coordinates& start) {
    const Line x = input.line(start, dim);
    const Line y = output.line(start, dim);
    double max = -std::numeric_limits<double>::infinity();
    for (int64_t i = 0; i < x.size; ++i) max = std::fmax(max, x.read(i));
    double total = 0;
    for (int64_t i = 0; i < x.size; ++i) total += std::exp(x.read(i) - max);
    for (int64_t i = 0; i < x.size; ++i) y.write(i, finish(x.read(i) - max, total));
  });
}

}  // namespace

void relu(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return x < 0 ? 0 : x; });
}

void leaky_relu(const Call& call, const FerruleLeakyReluAttrs& attrs) {
  const double slope = round_to_f32(attrs.negative_slope);
  map(call, [=](double x) { return x > 0 ? x : slope * x; });
}

void elu(const Call& call, const FerruleEluAttrs& attrs) {
  const double alpha = round_to_f32(attrs.alpha);
  map(call, [=](double x) { return x > 0 ? x : alpha * std::expm1(x); });
}

void sigmoid(const Call& call, const FerruleNoAttrs& /*attrs*/) { map(call, logistic); }

void silu(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  map(call, [](double x) { return x * logistic(x); });
}

void gelu(const Call& call, const FerruleGeluAttrs& attrs) {
  const auto cdf = attrs.approximate != 0 ? approximate_normal_cdf : normal_cdf;
  map(call, [=](double x) { return x * cdf(x); });
}

void xielu(const Call& call, const FerruleXieluAttrs& attrs) {
  const double alpha_p = round_to_f32(attrs.alpha_p);
  const double alpha_n = round_to_f32(attrs.alpha_n);
  const double beta = round_to_f32(attrs.beta);
  const double eps = round_to_f32(attrs.eps);
  map(call, [=](double x) {
    return beta * x + (x > 0 ? alpha_p * x * x : alpha_n * (std::expm1(std::fmin(x, eps)) - x));
  });
}

void softmax(const Call& call, const FerruleDimAttrs& attrs) {
  normalize_lines(call, attrs.dim,
                  [](double shifted, double total) { return std::exp(shifted) / total; });
}

void log_softmax(const Call& call, const FerruleDimAttrs& attrs) {
  normalize_lines(call, attrs.dim,
                  [](double shifted, double total) { return shifted - std::log(total); });
}

}  // namespace reference::kernels
