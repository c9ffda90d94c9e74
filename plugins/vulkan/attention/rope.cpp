#include "attention/heads.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

bool rope(Encoder& encoder) {
  const FerruleTensor& x = encoder.input(0);
  const FerruleTensor& positions = encoder.input(1);
  const FerruleTensor& frequencies = encoder.input(2);
  const FerruleTensor& y = encoder.output();
  if (!is_float(x.dtype)) return false;
  const int64_t vectors = x.shape[0] * x.shape[1] * x.shape[2];
  const struct {
    Heads x, y;
    Address positions;
    Stride position_stride;
    Address frequencies;
    Stride frequency_stride;
    uint32_t vectors, heads, tokens, size, pairs, interleaved;
  } parameters{.x = {x, encoder.read(x)},
               .y = {y, encoder.write(y)},
               .positions = encoder.read(positions),
               .position_stride = stride(positions, 0),
               .frequencies = encoder.read(frequencies),
               .frequency_stride = stride(frequencies, 0),
               .vectors = static_cast<uint32_t>(vectors),
               .heads = extent(x, 1),
               .tokens = extent(x, 2),
               .size = extent(x, 3),
               .pairs = extent(frequencies, 0),
               .interleaved = encoder.attrs<FerruleRopeAttrs>().interleaved != 0};
  encoder.dispatch(shaders::rope,
                   {.groups = ceil_div(vectors * (parameters.size - parameters.pairs), kThreads),
                    .constants = {dtype_of(x)}},
                   parameters);
  return true;
}

const Slots kRopeSlots({FERRULE_OP_ROPE}, rope);

}  // namespace
}  // namespace vulkan
