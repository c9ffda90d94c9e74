#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr std::array kConvFields{
    FERRULE_FIELD(FerruleConvAttrs, stride), FERRULE_FIELD(FerruleConvAttrs, padding),
    FERRULE_FIELD(FerruleConvAttrs, dilation), FERRULE_FIELD(FerruleConvAttrs, groups)};

ConvOptions options_of(const Attributes& attributes) {
  const auto attrs = attributes.as<FerruleConvAttrs>();
  return {.stride = {attrs.stride[0], attrs.stride[1]},
          .padding = {attrs.padding[0], attrs.padding[1]},
          .dilation = {attrs.dilation[0], attrs.dilation[1]},
          .groups = attrs.groups};
}

/// The shape of a convolution's output, for any number of spatial dimensions.
Shape convolved_shape(std::string_view op, size_t spatial, const Shape& x, const Shape& weight,
                      const ConvOptions& options) {
  if (x.size() != spatial + 2 || weight.size() != spatial + 2) {
    refuse(op,
           "input and weight need {} dimensions, the first two being batch and channels, but "
           "they are {} and {}",
           spatial + 2, x, weight);
  }
  const Dims stride = expand(op, "stride", options.stride, spatial, 1);
  const Dims padding = expand(op, "padding", options.padding, spatial, 0);
  const Dims dilation = expand(op, "dilation", options.dilation, spatial, 1);
  const int64_t groups = expand(op, "groups", options.groups, 1, 1)[0];
  if (weight[0] % groups != 0) {
    refuse(op, "the {} output channels of weight {} do not divide into {} groups", weight[0],
           weight, groups);
  }
  if (x[1] % groups != 0 || x[1] / groups != weight[1]) {
    refuse(op, "input has {} channels but weight {} expects {}", x[1], weight,
           static_cast<double>(weight[1]) * static_cast<double>(groups));
  }
  Shape result{x[0], weight[0]};
  for (size_t dim = 0; dim < spatial; ++dim) {
    const int64_t padded = x[dim + 2] + 2 * padding[dim];
    const int64_t kernel = weight[dim + 2];
    if (kernel == 0 || padded == 0 || kernel - 1 > (padded - 1) / dilation[dim]) {
      refuse(op, "the window of weight {} with dilation {} does not fit input {} with padding {}",
             weight, dilation, x, padding);
    }
    result.push_back((padded - 1 - dilation[dim] * (kernel - 1)) / stride[dim] + 1);
  }
  return result;
}

DType float_dtype_of_all(const OpCall& call) {
  require_float(call.op.name, call.inputs[0]);
  for (const Tensor& input : call.inputs) require_same_dtype(call.op.name, call.inputs[0], input);
  return call.inputs[0].dtype();
}

TensorSpec infer_conv2d(const OpCall& call) {
  const Shape& weight = call.inputs[1].shape();
  const Shape shape =
      convolved_shape("conv2d", 2, call.inputs[0].shape(), weight, options_of(call.attrs));
  if (call.inputs.size() == 3 && call.inputs[2].shape() != Shape{weight[0]}) {
    refuse("conv2d", "bias is {} but weight {} expects [{}]", call.inputs[2].shape(), weight,
           weight[0]);
  }
  return {shape, float_dtype_of_all(call)};
}

TensorSpec infer_conv2d_gradient(const OpCall& call, const Shape& x, const Shape& weight) {
  const Shape y = convolved_shape(call.op.name, 2, x, weight, options_of(call.attrs));
  if (y != call.inputs[0].shape()) {
    refuse(call.op.name, "input {} and weight {} give {}, but the gradient is {}", x, weight, y,
           call.inputs[0].shape());
  }
  return {requested(call).shape, float_dtype_of_all(call)};
}

double conv_flops(const FerruleTensor& y, const FerruleTensor& weight) {
  return 2 * static_cast<double>(ferrule_element_count(&y)) *
         static_cast<double>(weight.shape[1] * weight.shape[2] * weight.shape[3]);
}

}  // namespace

constexpr OpDefinition conv2d_op{
    .name = "conv2d",
    .slot = FERRULE_OP_CONV2D,
    .min_inputs = 2,
    .max_inputs = 3,
    .attributes = kConvFields,
    .infer = infer_conv2d,
    .saves = {kInput1, kInput0},
    .gradient =
        [](const Backward& b, size_t input) {
          if (input == 2) return sum(b.upstream(), {0, 2, 3});
          return run(input == 0 ? conv2d_input_grad_op : conv2d_weight_grad_op,
                     {b.upstream(), b.input(1 - input)}, b.attrs(), b.input_spec(input));
        },
    .flops = [](const FerruleCall& call) { return conv_flops(call.outputs[0], call.inputs[1]); },
};

constexpr OpDefinition conv2d_input_grad_op{
    .name = "conv2d_input_grad",
    .slot = FERRULE_OP_CONV2D_INPUT_GRAD,
    .min_inputs = 2,
    .attributes = kConvFields,
    .infer =
        [](const OpCall& call) {
          return infer_conv2d_gradient(call, requested(call).shape, call.inputs[1].shape());
        },
    .saves = {kInput1, kInput0},
    .gradient =
        [](const Backward& b, size_t input) {
          if (input == 0) return run(conv2d_op, {b.upstream(), b.input(1)}, b.attrs());
          return run(conv2d_weight_grad_op, {b.input(0), b.upstream()}, b.attrs(), b.input_spec(1));
        },
    .flops = [](const FerruleCall& call) { return conv_flops(call.inputs[0], call.inputs[1]); },
};

constexpr OpDefinition conv2d_weight_grad_op{
    .name = "conv2d_weight_grad",
    .slot = FERRULE_OP_CONV2D_WEIGHT_GRAD,
    .min_inputs = 2,
    .attributes = kConvFields,
    .infer =
        [](const OpCall& call) {
          return infer_conv2d_gradient(call, call.inputs[1].shape(), requested(call).shape);
        },
    .saves = {kInput1, kInput0},
    .gradient =
        [](const Backward& b, size_t input) {
          if (input == 0) return run(conv2d_op, {b.input(1), b.upstream()}, b.attrs());
          return run(conv2d_input_grad_op, {b.input(0), b.upstream()}, b.attrs(), b.input_spec(1));
        },
    .flops = [](const FerruleCall& call) { return conv_flops(call.inputs[0], call.outputs[0]); },
};

}  // namespace detail

using namespace detail;

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const ConvOptions& options) {
  const Dims stride = expand("conv2d", "stride", options.stride, 2, 1);
  const Dims padding = expand("conv2d", "padding", options.padding, 2, 0);
  const Dims dilation = expand("conv2d", "dilation", options.dilation, 2, 1);
  const FerruleConvAttrs attrs{.stride = {stride[0], stride[1]},
                               .padding = {padding[0], padding[1]},
                               .dilation = {dilation[0], dilation[1]},
                               .groups = options.groups};
  return bias.defined() ? run(conv2d_op, {x, weight, bias}, attrs)
                        : run(conv2d_op, {x, weight}, attrs);
}

Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const ConvOptions& options) {
  convolved_shape("conv1d", 1, x.shape(), weight.shape(), options);
  return composed("conv1d", [&] {
    return squeeze(conv2d(unsqueeze(x, 2), unsqueeze(weight, 2), bias,
                          {.stride = {1, options.stride.values()[0]},
                           .padding = {0, options.padding.values()[0]},
                           .dilation = {1, options.dilation.values()[0]},
                           .groups = options.groups}),
                   2);
  });
}

}  // namespace ferrule
