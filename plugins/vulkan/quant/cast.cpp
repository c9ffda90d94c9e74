// cast from a block type.
#include "common/walk.hpp"
#include "quant/blocks.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

bool decode_blocks(Encoder& encoder) {
  const FerruleTensor& x = encoder.input();
  const FerruleTensor& y = encoder.output();
  if (!is_quantized(x.dtype) || !is_float(y.dtype)) return false;
  const int last = y.rank - 1;
  const Walk rows(merged(dims_of({&x, &y}, leading_dims(y))));
  const int64_t pairs = y.shape[last] / kPairElements;
  const Address codebook = codebook_of(encoder, x.dtype);
  const struct {
    Walk rows;
    Address x;
    Address y;
    Stride y_stride;
    Address codebook;
    uint32_t pairs;
  } parameters{rows,
               encoder.read(x),
               encoder.write(y),
               stride(y, last),
               codebook,
               static_cast<uint32_t>(pairs)};
  Launch launch{.groups = ceil_div(4 * pairs * rows.count, kThreads), .constants = {dtype_of(y)}};
  specialize_for_blocks(launch, x, parameters.x);
  encoder.dispatch(shaders::decode_blocks, launch, parameters);
  return true;
}

const Slots kDecodeSlots({FERRULE_OP_CAST}, decode_blocks);

}  // namespace
}  // namespace vulkan
