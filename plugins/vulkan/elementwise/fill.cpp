#include "common/tensors.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

bool fill(Encoder& encoder) {
  const FerruleTensor& y = encoder.output();
  if (!is_float(y.dtype) || !ferrule_is_contiguous(&y)) return false;
  const int64_t count = ferrule_element_count(&y);
  const struct {
    Address y;
    uint32_t count;
    float value;
  } parameters{encoder.write(y), static_cast<uint32_t>(count),
               static_cast<float>(encoder.attrs<FerruleValueAttrs>().value)};
  encoder.dispatch(shaders::fill, {.groups = ceil_div(count, kThreads), .constants = {dtype_of(y)}},
                   parameters);
  return true;
}

const Slots kFillSlots({FERRULE_OP_FILL}, fill);

}  // namespace
}  // namespace vulkan
