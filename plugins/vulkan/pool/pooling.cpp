// The pools and their gradients.
#include "conv/images.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

struct PoolParameters {
  Images x, y;
  Address winners;
  Digits written;
  Size x_size, y_size, kernel_size, stride, padding, dilation;
  uint32_t channels, count, counts_padding;
};

/// The most iterations that a thread makes, forward or backward.
double window_area(const FerrulePoolAttrs& attrs, const FerruleTensor& x) {
  double area = 1;
  for (const int axis : {0, 1}) {
    const int64_t span = (attrs.kernel_size[axis] - 1) * attrs.dilation[axis] + 1;
    area *= static_cast<double>(std::min(span, x.shape[2 + axis] + attrs.padding[axis]) + 1);
  }
  return area;
}

bool accepts_pooling(const Encoder& encoder, const FerruleTensor& x) {
  const auto& attrs = encoder.attrs<FerrulePoolAttrs>();
  // The shaders add a few of these in 32 bits.
  constexpr int64_t kLongest = 1 << 28;
  for (const int axis : {0, 1}) {
    if (std::max({x.shape[2 + axis], attrs.stride[axis], attrs.dilation[axis]}) > kLongest ||
        attrs.kernel_size[axis] > kLongest / attrs.dilation[axis]) {
      return false;
    }
  }
  // llvmpipe ends a thread's loops after 65,535 iterations in all.
  return fits_images(encoder) && (!encoder.features().software || window_area(attrs, x) < 32768);
}

/// One thread for each element of `written`, which is x or y.
void dispatch_pooling(Encoder& encoder, const Shader& shader, const FerruleTensor& x,
                      const FerruleTensor& y, const FerruleTensor& written, Address x_address,
                      Address y_address, Address winners, bool writes_winners = false) {
  const auto& attrs = encoder.attrs<FerrulePoolAttrs>();
  const bool is_max =
      encoder.op() == FERRULE_OP_MAX_POOL2D || encoder.op() == FERRULE_OP_MAX_POOL2D_GRAD;
  const int64_t count = ferrule_element_count(&written);
  encoder.dispatch(shader,
                   {.groups = ceil_div(count, kThreads),
                    .constants = {dtype_of(x), is_max, writes_winners},
                    .work = static_cast<double>(ferrule_element_count(&y)) * window_area(attrs, x) +
                            static_cast<double>(count)},
                   PoolParameters{.x = images_of(x, x_address),
                                  .y = images_of(y, y_address),
                                  .winners = winners,
                                  .written = Digits(image_size(written)),
                                  .x_size = image_size(x),
                                  .y_size = image_size(y),
                                  .kernel_size = size_of(attrs.kernel_size),
                                  .stride = size_of(attrs.stride),
                                  .padding = size_of(attrs.padding),
                                  .dilation = size_of(attrs.dilation),
                                  .channels = extent(x, 1),
                                  .count = static_cast<uint32_t>(count),
                                  .counts_padding = attrs.count_include_pad != 0});
}

bool pool(Encoder& encoder) {
  const FerruleTensor& x = encoder.input();
  const FerruleTensor& y = encoder.output();
  if (!accepts_pooling(encoder, x)) return false;
  dispatch_pooling(encoder, shaders::pool, x, y, y, encoder.read(x), encoder.write(y), 0);
  return true;
}

bool pool_grad(Encoder& encoder) {
  const FerruleTensor& dy = encoder.input(0);
  const FerruleTensor& dx = encoder.output();
  if (!accepts_pooling(encoder, dx)) return false;
  Address winners_address = 0;
  if (encoder.op() == FERRULE_OP_MAX_POOL2D_GRAD) {
    const FerruleTensor& x = encoder.input(1);
    const FerruleTensor winners = encoder.scratch(FERRULE_I32, {ferrule_element_count(&dy)});
    dispatch_pooling(encoder, shaders::pool, x, dy, dy, encoder.read(x), 0, encoder.write(winners),
                     true);
    winners_address = encoder.read(winners);
  }
  dispatch_pooling(encoder, shaders::pool_grad, dx, dy, dx, encoder.write(dx), encoder.read(dy),
                   winners_address);
  return true;
}

const Slots kPoolSlots({FERRULE_OP_MAX_POOL2D, FERRULE_OP_AVG_POOL2D}, pool);
const Slots kPoolGradSlots({FERRULE_OP_MAX_POOL2D_GRAD, FERRULE_OP_AVG_POOL2D_GRAD}, pool_grad);

}  // namespace
}  // namespace vulkan
