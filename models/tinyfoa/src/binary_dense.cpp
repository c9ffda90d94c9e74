#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ferrule/tape.hpp"
#include "ferrule/tinyfoa.hpp"

namespace ferrule::tinyfoa {
namespace {

// The share of a new batch in the running activation scale, as in batch normalization.
constexpr double kScaleMomentum = 0.1;

// Latent weights never leave [-1, 1], so the straight-through gradient has nothing to mask, and
// the pass over the weights that would find that out can be left out.
Tensor binarize_clamped(const Tensor& weight) {
  return custom_gradient(
      {weight}, [](const std::vector<Tensor>& inputs) { return binarize(inputs[0]); },
      [](const Tensor& upstream, const std::vector<Tensor>&, const Tensor&) {
        return std::vector<Tensor>{upstream};
      });
}

}  // namespace

BinaryDense::BinaryDense(int64_t width, int64_t classes)
    : Module("binary_dense"), width_(width), classes_(classes) {
  if (width < 1 || classes < 1) {
    throw InputError(
        fmt::format("binary_dense: the width and the classes must be at least 1, not {} and {}",
                    width, classes));
  }
}

void BinaryDense::build(const Tensor& x) {
  const Context& context = x.context();
  const int64_t inputs = x.shape(-1);
  const double bound = 1 / std::sqrt(static_cast<double>(inputs));
  const double head_deviation = std::sqrt(2 / static_cast<double>(width_));
  weight_ = parameter("weight", context, {width_, inputs}, nn::init::uniform(-bound, bound));
  bias_ = parameter("bias", context, {width_}, nn::init::uniform(-bound, bound));
  head_ = buffer("head", context, {classes_, width_}, nn::init::normal(0, head_deviation));
  scale_ = buffer("scale", context, {}, nn::init::constant(1));
}

Tensor BinaryDense::forward(const Tensor& x) {
  return relu(sign(linear(x, binary_weight(), bias_))) * scale_;
}

Tensor BinaryDense::training_loss(const Tensor& x, const Tensor& labels) {
  if (finished_) throw InputError("binary_dense: a finished layer cannot learn; add a new one");
  const Tensor sums = linear(x, binarize_clamped(weight_), bias_);
  track_scale(sums);
  return cross_entropy(classify(relu(binarize(sums))), labels);
}

Tensor BinaryDense::classify(const Tensor& activations) const { return linear(activations, head_); }

void BinaryDense::finish() {
  if (finished_) return;
  weight_.assign(binary_weight());
  weight_.freeze();
  bias_.freeze();
  finished_ = true;
}

// Unlike binarize, this leaves no zeros, so that one bit can hold each weight.
Tensor BinaryDense::binary_weight() const {
  if (finished_) return weight_;
  const Tensor scale = mean(abs(weight_));
  return where(ge(weight_, 0), scale, -scale);
}

void BinaryDense::track_scale(const Tensor& sums) {
  const Tape::Pause pause;
  // A plain mean at first, so that the starting value leaves no trace in a short run.
  const double share = std::max(kScaleMomentum, 1 / static_cast<double>(++tracked_batches_));
  scale_.assign(scale_ * (1 - share) + mean(abs(sums)) * share);
}

}  // namespace ferrule::tinyfoa
