#include "layers/standardize.hpp"

#include <cmath>

#include "base/refuse.hpp"

namespace ferrule::tinyfoa {
namespace {

/// f32 [samples, groups, the rest], within the limits if there are any.
Tensor grouped(const Tensor& samples, int64_t groups, const Tensor& limits) {
  Tensor x = cast(reshape(samples, {samples.shape(0), groups, -1}), DType::f32);
  if (!limits.defined()) return x;
  x = maximum(x, limits.slice(1, 0, 1));
  return minimum(x, limits.slice(1, 1, 2));
}

class Standardize : public nn::Module {
 public:
  explicit Standardize(int64_t groups) : Module("standardize"), groups_(groups) {}

  const Tensor& limits() const { return limits_; }
  void set_limits(const Tensor& values) {
    limits_ = buffer("limits", mean_.value().context(), {groups_, 2}, nn::init::constant(0));
    limits_.assign(values);
  }

 private:
  void build(const Tensor& x) override {
    mean_ = buffer("mean", x.context(), {groups_, 1}, nn::init::constant(0));
    deviation_ = buffer("deviation", x.context(), {groups_, 1}, nn::init::constant(1));
  }
  Tensor forward(const Tensor& x) override {
    // In two statements, so that only two copies of the batch exist at once.
    const Tensor centred = grouped(x, groups_, limits_) - mean_;
    return flatten(centred / deviation_, 1);
  }

  int64_t groups_;
  Parameter mean_;
  Parameter deviation_;
  Parameter limits_;
};

// Merges the centred moments of chunks (Chan, Golub and LeVeque), since a plain sum of squares in
// f32 loses the variance of data that lies far from zero.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;

  void add(double added, double their_mean, double their_squares) {
    const double shift = their_mean - mean;
    squares += their_squares + shift * shift * count * added / (count + added);
    count += added;
    mean += shift * added / count;
  }

  double deviation() const {
    const double spread = count > 1 ? std::sqrt(squares / (count - 1)) : 0;
    return spread > 0 ? spread : std::max(std::abs(mean), 1.0);
  }
};

}  // namespace

int64_t group_count(const Shape& sample_shape) {
  return sample_shape.rank() == 1 || sample_shape.rank() == 3 ? sample_shape[0] : 1;
}

nn::Layer standardize(const Context& context, const Shape& sample_shape) {
  return nn::make<Standardize>(group_count(sample_shape)).build(context, nn::input(sample_shape));
}

Tensor unstandardize(const nn::Layer& layer, const Tensor& rows) {
  const Tensor mean = layer.parameter("mean");
  return grouped(rows, mean.shape(0), {}) * layer.parameter("deviation") + mean;
}

void set_limits(const nn::Layer& layer, const Tensor& limits) {
  if (limits.defined()) layer.as<Standardize>().set_limits(limits);
}

Tensor limits_of(const nn::Layer& layer) { return layer.as<Standardize>().limits(); }

void measure_statistics(const nn::Layer& layer, const Dataset& data, int64_t batch) {
  const Context context = layer.parameter("mean").value().context();
  const int64_t groups = group_count(data.sample_shape());
  std::vector<Moments> moments(groups);
  for (const Batch& chunk : data::Batches(context, data, {.size = batch, .shuffle = false})) {
    Tensor x = grouped(chunk.samples, groups, limits_of(layer));
    // Measured from one of its own values, a group's mean is not rounded at its distance from zero,
    // and a constant has no spread at all.
    const Tensor origin = copy(x.slice(0, 0, 1).slice(2, 0, 1));
    x = x - origin;
    const Tensor centre = mean(x, {0, 2}, true);
    x = x - centre;
    const Tensor squared = sum(x * x, {0, 2});
    if (!context.holds_values()) continue;
    const std::vector<float> origins = origin.to_vector();
    const std::vector<float> centres = centre.to_vector();
    const std::vector<float> squares = squared.to_vector();
    for (int64_t group = 0; group < groups; ++group) {
      moments[group].add(static_cast<double>(x.shape(0) * x.shape(2)),
                         static_cast<double>(origins[group]) + centres[group], squares[group]);
    }
  }

  std::vector<float> means;
  std::vector<float> deviations;
  for (const Moments& group : moments) {
    if (!std::isfinite(group.squares)) {
      refuse("{}: its values are not finite, or too large to standardize", data.name());
    }
    means.push_back(static_cast<float>(group.mean));
    deviations.push_back(static_cast<float>(group.deviation()));
  }
  layer.parameter("mean").assign(context.from_data({groups, 1}, means));
  layer.parameter("deviation").assign(context.from_data({groups, 1}, deviations));
}

}  // namespace ferrule::tinyfoa
