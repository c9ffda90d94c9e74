#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr std::array kRopeFields{FERRULE_FIELD(FerruleRopeAttrs, interleaved)};

TensorSpec infer_rope(const OpCall& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& positions = call.inputs[1];
  const Tensor& frequencies = call.inputs[2];
  require_rank("rope", "the input, [batch, heads, tokens, head size],", x, 4);
  if (spec_of(positions) != TensorSpec{{x.shape(2)}, DType::i32}) {
    refuse("rope: {} needs positions i32[{}], but got {}", x, x.shape(2), positions);
  }
  if (frequencies.dtype() != DType::f32 || frequencies.rank() != 1 ||
      2 * frequencies.shape(0) > x.shape(3)) {
    refuse("rope: {} needs up to {} f32 frequencies, one for each pair, but got {}", x,
           x.shape(3) / 2, frequencies);
  }
  return like_float_input(call);
}

}  // namespace

constexpr OpDefinition rope_op{
    .name = "rope",
    .slot = FERRULE_OP_ROPE,
    .min_inputs = 3,
    .attributes = kRopeFields,
    .infer = infer_rope,
    .saves = {kInput1 | kInput2, 0, kInput1 | kInput2 | kOutput},
    .gradient =
        [](const Backward& b, size_t input) {
          if (input == 0) return run(rope_op, {b.upstream(), b.input(1), -b.input(2)}, b.attrs());
          // A turned pair (a, b) moves along (-b, a) as its angle grows.
          const int64_t pairs = b.input(2).shape(0);
          const bool interleaved = b.attrs().as<FerruleRopeAttrs>().interleaved != 0;
          const auto member = [&](const Tensor& x, int64_t which) {
            return widened(interleaved ? slice(x, 3, which, 2 * pairs, 2)
                                       : slice(x, 3, which * pairs, (which + 1) * pairs));
          };
          const Tensor of_angles = member(b.upstream(), 1) * member(b.output(), 0) -
                                   member(b.upstream(), 0) * member(b.output(), 1);
          return sum(of_angles * unsqueeze(cast(b.input(1), DType::f32), 1), {0, 1, 2});
        },
};

}  // namespace detail

using namespace detail;

Tensor rope(const Tensor& x, const Tensor& positions, const Tensor& frequencies,
            const RopeOptions& options) {
  return run(rope_op, {x, positions, frequencies},
             FerruleRopeAttrs{.interleaved = options.interleaved ? 1 : 0});
}

}  // namespace ferrule
