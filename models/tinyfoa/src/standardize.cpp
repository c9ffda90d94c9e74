#include "standardize.hpp"

#include <algorithm>
#include <cmath>

#include "batches.hpp"

namespace ferrule::tinyfoa {
namespace {

struct Statistics {
  double mean = 0;
  double deviation = 1;
};

// Merges the centred moments of chunks (Chan, Golub and LeVeque), since a plain sum of squares in
// f32 loses the variance of data that lies far from zero.
Statistics measure(const Context& context, const Dataset& data) {
  constexpr int64_t kChunkElements = 128 * 1024;  // Small enough to stay in the cache.
  const int64_t batch = std::max<int64_t>(1, kChunkElements / data.sample_shape().element_count());
  double count = 0;
  double average = 0;
  double squares = 0;
  for_each_batch(context, data, stored_order(data.size()), batch, [&](const Batch& chunk) {
    const Tensor x = cast(chunk.samples, DType::f32);
    const Tensor centre = mean(x);
    const Tensor centred = x - centre;
    const auto added = static_cast<double>(x.element_count());
    const double shift = centre.item() - average;
    squares += sum(centred * centred).item() + shift * shift * count * added / (count + added);
    count += added;
    average += shift * added / count;
  });
  if (!std::isfinite(squares)) {
    throw InputError(data.name() + ": its values are not finite, or too large to standardize");
  }
  return {average, squares > 0 ? std::sqrt(squares / (count - 1)) : 1};
}

class Standardize : public nn::Module {
 public:
  explicit Standardize(const Statistics& statistics)
      : Module("standardize"), statistics_(statistics) {}

 private:
  void build(const Tensor& x) override {
    mean_ = buffer("mean", x.context(), {}, nn::init::constant(statistics_.mean));
    deviation_ = buffer("deviation", x.context(), {}, nn::init::constant(statistics_.deviation));
  }
  Tensor forward(const Tensor& x) override { return (cast(x, DType::f32) - mean_) / deviation_; }

  Statistics statistics_;
  Parameter mean_;
  Parameter deviation_;
};

}  // namespace

nn::Layer standardize(const Context& context, const Dataset& training) {
  const Shape shape = training.sample_shape();
  if (training.size() < 1 || shape.element_count() < 1) {
    throw InputError(training.name() + ": it holds no data to learn from");
  }
  const Statistics statistics = context.holds_values() ? measure(context, training) : Statistics{};
  return nn::make<Standardize>(statistics).build(context, nn::input(shape));
}

}  // namespace ferrule::tinyfoa
