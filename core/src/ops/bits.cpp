#include "ops/common.hpp"

namespace ferrule {
namespace detail {

constexpr std::array kUnpackFields{FERRULE_FIELD(FerruleUnpackAttrs, zero),
                                   FERRULE_FIELD(FerruleUnpackAttrs, one)};

constexpr OpDefinition pack_bits_op{
    .name = "pack_bits",
    .slot = FERRULE_OP_PACK_BITS,
    .infer =
        [](const OpCall& call) {
          const Shape shape = like_plain_input(call).shape;
          if (shape.empty()) refuse("pack_bits: bits need a dimension, but the input is a scalar");
          return TensorSpec{shape, DType::bits};
        },
    .flops = no_flops,
};

constexpr OpDefinition unpack_bits_op{
    .name = "unpack_bits",
    .slot = FERRULE_OP_UNPACK_BITS,
    .attributes = kUnpackFields,
    .infer =
        [](const OpCall& call) {
          const Tensor& x = call.inputs[0];
          const DType dtype = requested(call).dtype;
          if (x.dtype() != DType::bits || !is_float(dtype)) {
            refuse("unpack_bits: it turns bits into floats, not {} into {}", x, dtype);
          }
          return TensorSpec{x.shape(), dtype};
        },
    .flops = no_flops,
};

}  // namespace detail

using namespace detail;

Tensor pack_bits(const Tensor& x) { return run(pack_bits_op, {x}); }

Tensor unpack_bits(const Tensor& bits, double zero, double one, DType dtype) {
  return run(unpack_bits_op, {bits}, FerruleUnpackAttrs{.zero = zero, .one = one},
             {bits.shape(), dtype});
}

}  // namespace ferrule
