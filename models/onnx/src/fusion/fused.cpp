#include "fusion/fused.hpp"

#include "operators/common.hpp"
#include "operators/layers/window.hpp"

namespace ferrule::onnx {
namespace {

/// Whether the input is left out, or has this shape and the first input's dtype.
bool fits(const Call& call, size_t input, const Shape& shape) {
  return !call.has(input) || (call.shape(input) == shape && call.dtype(input) == call.dtype(0));
}

Values fused_linear(const Call& call) {
  const Shape& weight = call.shape(1);
  if (!is_float(call.dtype(0)) || weight.rank() != 2 || !fits(call, 1, weight) ||
      !fits(call, 2, {weight[1]})) {
    return call.run_block(0);
  }
  return {linear(call[0], transpose(call[1]), call[2])};
}

template <bool kCentered>
Values fused_norm(const Call& call) {
  const Shape& shape = call.shape(0);
  if (shape.empty()) return call.run_block(0);
  const Shape line = part_of(shape, shape.rank() - 1);
  const double epsilon = call.real(1);
  if (!fits(call, 2, line) || !fits(call, 3, line) || !(epsilon >= 0 && epsilon < kInfinity))
    return call.run_block(0);
  return {kCentered ? layer_norm(call[0], call[2], call[3], epsilon)
                    : rms_norm(call[0], call[2], epsilon)};
}

/// The product of the factors over the divisor, if each is one number that is on the host.
std::optional<double> scale_of_scores(const Call& call) {
  constexpr size_t kDivisor = 4;
  double scale = 1;
  for (size_t input = kDivisor; input < call.input_count(); ++input) {
    if (!call.has(input)) continue;
    const Tensor& factor = call.value(input).stored();
    if (factor.context() != call.host() || factor.element_count() != 1 ||
        factor.rank() > call.shape(0).rank())
      return {};
    scale = input == kDivisor ? scale / call.real(input) : scale * call.real(input);
  }
  return std::isfinite(scale) ? std::optional(scale) : std::nullopt;
}

Values fused_attention(const Call& call) {
  const Shape& queries = call.shape(0);
  const int rank = queries.rank();
  const int64_t axis = call.integer("axis", -1);
  const std::optional<double> scale = scale_of_scores(call);
  if (!scale || rank < 2 || rank > 4 || call.shape(2).rank() != rank ||
      (axis != -1 && axis != rank - 1) || !is_float(call.dtype(0))) {
    return call.run_block(0);
  }
  const Shape batch = part_of(queries, 0, rank - 2);
  const int64_t keys = call.shape(2)[rank - 2];
  const Shape scores = joined(batch, {queries[rank - 2], keys});
  if (scores.element_count() == 0 || !fits(call, 1, joined(batch, {queries[rank - 1], keys})) ||
      !fits(call, 2, joined(batch, part_of(call.shape(2), rank - 2))) ||
      (call.has(3) && broadcast_together(scores, call.shape(3)) != scores)) {
    return call.run_block(0);
  }
  const auto with_heads = [](Tensor x) {
    while (x.rank() < 4) x = unsqueeze(x, 0);
    return x;
  };
  const Tensor y = attention(with_heads(call[0]), with_heads(transpose(call[1])),
                             with_heads(call[2]), {.scale = scale, .mask = call[3]});
  return {reshape(y, part_of(y.shape(), 4 - rank))};
}

/// The factors go into the weights or into the result, whichever is smaller. Doing that in each run
/// costs little, keeps no second copy of the weights, and follows them as they are trained.
Values fused_conv_norm(const Call& call) {
  const Shape& kernel = call.shape(1);
  const Shape channels = part_of(kernel, 0, 1);
  for (size_t input = 2; input < call.input_count(); ++input) {
    if (!fits(call, input, channels) || call.dtype(0) != DType::f32 || kernel.rank() < 3)
      return call.run_block(0);
  }
  const Tensor factor = call[3] * rsqrt(call[6] + call.real("epsilon", 1e-5));
  const Tensor shift = call[4] + (call.has(2) ? call[2] - call[5] : -call[5]) * factor;
  auto positions =
      static_cast<double>(call.shape(0).element_count()) / static_cast<double>(call[0].shape(1));
  for (const int64_t stride : call.ints("strides")) positions /= static_cast<double>(stride);
  // Scaling the result takes two passes over it.
  if (static_cast<double>(part_of(kernel, 1).element_count()) <= 2 * positions) {
    return {convolve(call, call[0], call[1] * along(factor, 0, kernel.rank()), shift)};
  }
  const Tensor y = convolve(call, call[0], call[1], {});
  return {y * along(factor, 1, y.rank()) + along(shift, 1, y.rank())};
}

}  // namespace

const Operator kFusedLinear{"MatMul and Add", 0, "DDD", "", fused_linear};
const Operator kFusedLayerNorm{"layer norm", 0, "DSdd", "", fused_norm<true>};
const Operator kFusedRmsNorm{"RMS norm", 0, "DSd", "", fused_norm<false>};
const Operator kFusedGelu{"GELU", 0, "D", "", [](const Call& call) { return gelu(call[0]); }};
const Operator kFusedTanhGelu{"GELU", 0, "D", "",
                              [](const Call& call) { return gelu(call[0], Gelu::tanh); }};
const Operator kFusedSilu{"SiLU", 0, "D", "", [](const Call& call) { return silu(call[0]); }};
const Operator kFusedAttention{"attention", 0, "DDDdss*", "", fused_attention};
const Operator kFusedConvNorm{"Conv and BatchNormalization", 0, "DDdDDDD", "", fused_conv_norm};

}  // namespace ferrule::onnx
