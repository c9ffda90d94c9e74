// conv2d, locally_connected2d and their gradients. convolution.comp says what product each is.
#include "conv/images.hpp"
#include "gemm/tiling.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

enum Pass : uint32_t { kForward, kInputGrad, kWeightGrad };

/// A pass writes one of these, or its gradient, and reads the other two.
struct Layer {
  const FerruleTensor& x;
  const FerruleTensor& weight;
  const FerruleTensor& y;

  bool is_local() const { return weight.rank == 6; }
};

Layer layer_of(const Encoder& encoder, Pass pass) {
  if (pass == kForward) return {encoder.input(0), encoder.input(1), encoder.output()};
  if (pass == kInputGrad) return {encoder.output(), encoder.input(1), encoder.input(0)};
  return {encoder.input(1), encoder.output(), encoder.input(0)};
}

int64_t area_of(Size size) { return int64_t{size[0]} * size[1]; }

TiledProduct product_of(const Layer& layer, Pass pass, int64_t groups) {
  const int64_t places = area_of(image_size(pass == kInputGrad ? layer.x : layer.y));
  const int64_t batches = layer.is_local() ? places : groups;
  const int64_t sites = layer.x.shape[0] * (layer.is_local() ? 1 : places);
  const int64_t window = area_of(image_size(layer.weight));
  const int64_t inputs = layer.x.shape[1] / groups;
  const int64_t outputs = layer.y.shape[1] / groups;
  if (pass == kWeightGrad) return {batches, outputs, inputs * window, sites};
  if (pass == kForward) return {batches, outputs, sites, inputs * window, true, layer.is_local()};
  return {batches, inputs, sites, outputs * window, true, layer.is_local()};
}

/// Places in the padded image are 31-bit numbers in the shader.
bool fits_padded(const Layer& layer, const FerruleConvAttrs& attrs) {
  return std::ranges::all_of(std::array{0, 1}, [&](int axis) {
    return attrs.stride[axis] <= INT32_MAX &&
           attrs.padding[axis] <= (INT32_MAX - layer.x.shape[2 + axis]) / 2;
  });
}

struct ConvolutionParameters {
  Images x, y, weight, bias;
  Tiling tiling;
  Digits sites, taps, strides;
  Size weight_place_strides, x_size, y_size, padding, dilation;
  uint32_t group_inputs, group_outputs, has_bias;
};

template <Pass kPass>
bool convolve(Encoder& encoder) {
  const auto& attrs = encoder.attrs<FerruleConvAttrs>();
  const Layer layer = layer_of(encoder, kPass);
  if (!fits_images(encoder) || !fits_padded(layer, attrs)) return false;

  const auto bind = [&](const FerruleTensor& tensor) {
    return images_of(tensor,
                     &tensor == &encoder.output() ? encoder.write(tensor) : encoder.read(tensor));
  };
  const auto dispatch = [&](Launch launch, const Tiling& tiling) {
    Images bias = encoder.has_input(2) ? bind(encoder.input(2)) : Images{};
    // A convolution's bias has channels alone.
    if (!layer.is_local()) std::swap(bias.strides[1], bias.strides[3]);
    launch.constants[0] = dtype_of(layer.x);
    launch.constants[1] = kPass;
    launch.constants[2] = layer.is_local();
    encoder.dispatch(shaders::convolution, launch,
                     ConvolutionParameters{
                         .x = bind(layer.x),
                         .y = bind(layer.y),
                         .weight = bind(layer.weight),
                         .bias = bias,
                         .tiling = tiling,
                         .sites = Digits(image_size(kPass == kInputGrad ? layer.x : layer.y)),
                         .taps = Digits(image_size(layer.weight)),
                         .strides = Digits(size_of(attrs.stride)),
                         .weight_place_strides = {element_stride(layer.weight, 0),
                                                  element_stride(layer.weight, 1)},
                         .x_size = image_size(layer.x),
                         .y_size = image_size(layer.y),
                         .padding = size_of(attrs.padding),
                         .dilation = size_of(attrs.dilation),
                         .group_inputs = static_cast<uint32_t>(layer.x.shape[1] / attrs.groups),
                         .group_outputs = static_cast<uint32_t>(layer.y.shape[1] / attrs.groups),
                         .has_bias = encoder.has_input(2)});
  };
  multiply_in_tiles(encoder, product_of(layer, kPass, attrs.groups), dispatch);
  return true;
}

const Slots kForwardSlots({FERRULE_OP_CONV2D, FERRULE_OP_LOCALLY_CONNECTED2D}, convolve<kForward>);
const Slots kInputGradSlots({FERRULE_OP_CONV2D_INPUT_GRAD,
                             FERRULE_OP_LOCALLY_CONNECTED2D_INPUT_GRAD},
                            convolve<kInputGrad>);
const Slots kWeightGradSlots({FERRULE_OP_CONV2D_WEIGHT_GRAD,
                              FERRULE_OP_LOCALLY_CONNECTED2D_WEIGHT_GRAD},
                             convolve<kWeightGrad>);

}  // namespace
}  // namespace vulkan
