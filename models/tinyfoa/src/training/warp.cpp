#include "training/warp.hpp"

#include <cmath>
#include <numbers>

#include "layers/standardize.hpp"

namespace ferrule::tinyfoa {
namespace {

constexpr int64_t kWaves = 4;

/// [kWaves, columns]. With normal weights, they add up to a smooth curve of a variance of about 1.
Tensor make_waves(const Context& context, int64_t columns) {
  std::vector<float> waves;
  waves.reserve(kWaves * columns);
  for (int64_t wave = 0; wave < kWaves; ++wave) {
    const double pace = std::numbers::pi * static_cast<double>(wave) / static_cast<double>(columns);
    for (int64_t column = 0; column < columns; ++column) {
      waves.push_back(static_cast<float>(std::cos(pace * static_cast<double>(column)) /
                                         (wave == 0 ? 1.25 : 2)));
    }
  }
  return context.from_data({kWaves, columns}, waves);
}

}  // namespace

Warp::Warp(const Model& model, const Recipe& recipe)
    : model_(model),
      strength_(recipe.warp),
      seed_{recipe.seed.value, recipe.seed.stream + static_cast<uint64_t>(2 * recipe.steps())} {
  if (strength_ != 0) waves_ = make_waves(model.context(), model.schema().sample_shape[0] - 2);
}

Tensor Warp::operator()(const Tensor& x, int64_t step) const {
  if (!waves_.defined()) return x;
  // The neighbours of a point on a curve have a correlation of 0.75 or more.
  constexpr double kMostSquaredStep = 0.5;
  // Keeps the squares finite where neighbours have very different units.
  constexpr double kSteepest = 1e4;
  const int64_t columns = x.shape(1);
  const auto step_across = [&](const Tensor& rows) {
    return slice(rows, 1, 2, columns) - slice(rows, 1, 0, columns - 2);
  };
  const auto mean_square = [](const Tensor& rows) { return mean(rows * rows, {0}, true); };
  const Tensor on_curve = lt(mean_square(step_across(x)), kMostSquaredStep);
  const Tensor deviation = reshape(model_.input().parameter("deviation"), {1, columns});
  Tensor slope = step_across(reshape(unstandardize(model_.input(), x), x.shape()));
  slope = clamp(slope / slice(deviation, 1, 1, columns - 1), -kSteepest, kSteepest) * on_curve;
  slope = slope * (strength_ * sqrt(sum(on_curve) / (sum(mean_square(slope)) + 1e-12)));
  const Seed seed{seed_.value, seed_.stream + static_cast<uint64_t>(step)};
  const Tensor weights = x.context().random({x.shape(0), kWaves}, Distribution::normal(0, 1), seed);
  slope = clamp(slope * matmul(weights, waves_), -3, 3);
  return slice_write(x, slice(x, 1, 1, columns - 1) + slope, {0, 1});
}

}  // namespace ferrule::tinyfoa
