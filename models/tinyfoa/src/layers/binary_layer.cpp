#include "layers/binary_layer.hpp"

#include <cmath>

#include "ferrule/tape.hpp"

namespace ferrule::tinyfoa {
namespace {

/// The whole words of a row of bits that cover a range.
Range words_around(Range range, int64_t row_length) {
  return {range.start / kWordBits * kWordBits,
          std::min(row_length, (range.stop + kWordBits - 1) / kWordBits * kWordBits)};
}

Tensor unpack_range(const Tensor& bits, Range range, double zero) {
  const Range words = words_around(range, bits.shape(-1));
  return slice(unpack_bits(slice(bits, -1, words.start, words.stop), zero), -1,
               range.start - words.start, range.stop - words.start);
}

}  // namespace

void BinaryLayer::declare(const Context& context, const Shape& weight, const Shape& bias,
                          const nn::Initializer& bias_initializer) {
  const double head_deviation = std::sqrt(2 / static_cast<double>(output_features()));
  weight_ = buffer("weight", context, weight, nn::init::zeros());
  weight_.assign(context.zeros(weight, DType::bits));
  weight_scale_ = buffer("weight_scale", context, {}, nn::init::constant(1));
  bias_ = parameter("bias", context, bias, bias_initializer);
  const int64_t features = geometry_.inputs * geometry_.positions;
  input_mean_ = buffer("input_mean", context, {1, features}, nn::init::zeros());
  activation_scale_ = buffer("activation_scale", context, {}, nn::init::constant(1));
  const Shape head{classes_, output_features()};
  if (!votes()) {
    head_ = buffer("head", context, head, nn::init::normal(0, head_deviation));
    return;
  }
  // Its inputs swing twice as far as a fixed head's.
  head_ = parameter("head", context, head, nn::init::normal(0, head_deviation / 2));
  head_bias_ = parameter("head_bias", context, {classes_}, nn::init::zeros());
}

void BinaryLayer::set_head(const Tensor& rows) const {
  head_.assign(votes() ? rows * 0.5 : rows);
  if (votes()) head_bias_.assign(sum(head_, {1}));
}

Tensor BinaryLayer::forward(const Tensor& x) {
  return pack_bits(flatten(threshold_input(sums(x)), 1));
}

Tensor BinaryLayer::classify(const Tensor& bits) const {
  if (votes()) return linear(unpack_bits(bits, -1), head_, head_bias_);
  return linear(unpack_bits(bits), head_) * activation_scale_;
}

Tensor BinaryLayer::loss(const Tensor& z, const Tensor& labels, double share) {
  if (votes()) {
    // In units of its mean magnitude, z binarizes to -1 and +1, and about as much of the gradient
    // passes whatever size the weights have grown to.
    const Tensor h = binarize(z * (1 / (mean(abs(z.detach())) + 1e-20)));
    return cross_entropy(linear(h, head_, head_bias_), labels);
  }
  const Activations h = activate(z);
  {
    const Tape::Pause pause;
    activation_scale_.assign(activation_scale_ * (1 - share) + h.scale * share);
  }
  return cross_entropy(linear(flatten(h.values, 1), head_), labels);
}

Tensor BinaryLayer::input_values(const Tensor& x, Range features) {
  return x.dtype() == DType::bits ? unpack_range(x, features, 0)
                                  : slice(x, 1, features.start, features.stop);
}

Tensor BinaryLayer::bit_rows(Range rows) const {
  const Shape all = geometry_.block_shape({0, geometry_.outputs}, {0, geometry_.inputs});
  return slice(reshape(weight_, all), 1, rows.start, rows.stop);
}

Tensor BinaryLayer::signs(Range rows, Range columns) const {
  const int64_t taps = geometry_.taps;
  return unpack_range(bit_rows(rows), {columns.start * taps, columns.stop * taps}, -1);
}

void BinaryLayer::repack(const LatentPart& part) const {
  store_signs(part);
  slice_write_in_place(part.magnitudes, sum(abs(part.values), {0, 2}));
}

void BinaryLayer::store_signs(const LatentPart& part) const {
  const Tensor& latent = part.values;
  const Tensor bits = bit_rows(part.rows);
  const Range range{part.columns.start * geometry_.taps, part.columns.stop * geometry_.taps};
  const Range words = words_around(range, bits.shape(-1));
  Tensor values = latent;
  if (words.size() != range.size()) {
    // The block shares its outer words with its neighbours.
    values = unpack_range(bits, words, -1);
    slice_write_in_place(values, latent, {0, 0, range.start - words.start});
  }
  slice_write_in_place(bits, pack_bits(values), {0, 0, words.start});
}

}  // namespace ferrule::tinyfoa
