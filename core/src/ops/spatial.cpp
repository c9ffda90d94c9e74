#include "ops/windows.hpp"

namespace ferrule {
namespace detail {
namespace {

TensorSpec infer_conv2d(const OpCall& call) {
  const Shape& weight = call.inputs[1].shape();
  const Shape shape =
      convolved_shape("conv2d", 2, call.inputs[0].shape(), weight, options_of(call.attrs));
  if (call.inputs.size() == 3 && call.inputs[2].shape() != Shape{weight[0]}) {
    refuse("conv2d: bias is {} but weight {} expects [{}]", call.inputs[2].shape(), weight,
           weight[0]);
  }
  return {shape, float_dtype_of_all(call)};
}

TensorSpec infer_conv2d_gradient(const OpCall& call, const Shape& x, const Shape& weight) {
  const Shape y = convolved_shape(call.op.name, 2, x, weight, options_of(call.attrs));
  if (y != call.inputs[0].shape()) {
    refuse("{}: input {} and weight {} give {}, but the gradient is {}", call.op.name, x, weight, y,
           call.inputs[0].shape());
  }
  return {requested(call).shape, float_dtype_of_all(call)};
}

/// As in PyTorch, the input may lack its batch dimension.
bool is_unbatched(const Tensor& x, const Tensor& weight, int spatial) {
  return x.rank() == spatial + 1 && weight.rank() == spatial + 2;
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
  if (is_unbatched(x, weight, 2)) {
    return squeeze(conv2d(unsqueeze(x, 0), weight, bias, options), 0);
  }
  const FerruleConvAttrs attrs = conv_attrs("conv2d", options);
  return bias.defined() ? run(conv2d_op, {x, weight, bias}, attrs)
                        : run(conv2d_op, {x, weight}, attrs);
}

Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const ConvOptions& options) {
  if (is_unbatched(x, weight, 1)) {
    return squeeze(conv1d(unsqueeze(x, 0), weight, bias, options), 0);
  }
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

// One conv2d for each depth of the kernel, with the output's depths folded into the batch.
Tensor conv3d(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const ConvOptions& options) {
  if (is_unbatched(x, weight, 3)) {
    return squeeze(conv3d(unsqueeze(x, 0), weight, bias, options), 0);
  }
  const Shape result = convolved_shape("conv3d", 3, x.shape(), weight.shape(), options);
  require_float("conv3d", x);
  require_same_dtype("conv3d", x, weight);
  if (bias.defined()) require_same_dtype("conv3d", x, bias);
  const Dims stride = expand("conv3d", "stride", options.stride, 3, 1);
  const Dims padding = expand("conv3d", "padding", options.padding, 3, 0);
  const Dims dilation = expand("conv3d", "dilation", options.dilation, 3, 1);
  const ConvOptions planar{.stride = {stride[1], stride[2]},
                           .padding = {padding[1], padding[2]},
                           .dilation = {dilation[1], dilation[2]},
                           .groups = options.groups};
  return composed("conv3d", [&] {
    const Tensor planes = padded(transpose(widened(x), 1, 2), {0, padding[0]}, {0, padding[0]}, 0);
    Tensor y;
    for (int64_t depth = 0; depth < weight.shape(2); ++depth) {
      const int64_t first = depth * dilation[0];
      const Tensor seen =
          slice(planes, 1, first, first + (result[2] - 1) * stride[0] + 1, stride[0]);
      const Tensor taps = widened(squeeze(slice(weight, 2, depth, depth + 1), 2));
      const Tensor term =
          conv2d(flatten(seen, 0, 1), taps, depth == 0 ? widened(bias) : Tensor(), planar);
      y = depth == 0 ? term : y + term;
    }
    y = reshape(y, {result[0], result[2], result[1], result[3], result[4]});
    return cast(contiguous(transpose(y, 1, 2)), x.dtype());
  });
}

Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const ConvTransposeOptions& options) {
  if (is_unbatched(x, weight, 2)) {
    return squeeze(conv_transpose2d(unsqueeze(x, 0), weight, bias, options), 0);
  }
  constexpr std::string_view kName = "conv_transpose2d";
  require_rank(kName, "the input", x, 4);
  require_rank(kName, "the weight", weight, 4);
  require_float(kName, x);
  require_same_dtype(kName, x, weight);
  if (x.shape(1) != weight.shape(0)) {
    refuse("{}: input has {} channels but weight {} expects {}", kName, x.shape(1), weight.shape(),
           weight.shape(0));
  }
  const FerruleConvAttrs attrs =
      conv_attrs(kName, {options.stride, options.padding, options.dilation, options.groups});
  if (x.shape(1) % attrs.groups != 0) {
    refuse("{}: the {} channels of {} do not divide into {} groups", kName, x.shape(1), x,
           attrs.groups);
  }
  const Dims extra = expand(kName, "output_padding", options.output_padding, 2, 0);
  TensorSpec result{{x.shape(0), Shape{weight.shape(1), attrs.groups}.element_count()}};
  Dims unread{0, 0};  // windows that fit in the output's padding, and so need zeros to read
  for (int axis = 0; axis < 2; ++axis) {
    if (extra[axis] >= std::max(attrs.stride[axis], attrs.dilation[axis])) {
      refuse("{}: output_padding {} must be less than the stride or the dilation", kName, extra);
    }
    const int64_t span = Shape{x.shape(axis + 2), attrs.stride[axis]}.element_count() +
                         Shape{weight.shape(axis + 2), attrs.dilation[axis]}.element_count() -
                         attrs.stride[axis] - attrs.dilation[axis] + 1;
    const int64_t extent = span + extra[axis] - 2 * attrs.padding[axis];
    if (extent < 1)
      refuse("{}: the padding leaves no output for {} and weight {}", kName, x, weight);
    result.shape.push_back(extent);
    unread.push_back(extra[axis] / attrs.stride[axis]);
  }
  if (bias.defined() && spec_of(bias) != TensorSpec{{result.shape[1]}, x.dtype()}) {
    refuse("{}: bias is {} but the output has {} channels of {}", kName, bias, result.shape[1],
           x.dtype());
  }
  return composed(kName, [&] {
    const Tensor source = padded(widened(x), {0, 0, 0, 0}, unread, 0);
    const Tensor y = run(conv2d_input_grad_op, {source, widened(weight)}, attrs, result);
    return cast(bias.defined() ? y + reshape(widened(bias), {result.shape[1], 1, 1}) : y,
                x.dtype());
  });
}

Tensor conv_transpose1d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const ConvTransposeOptions& options) {
  if (is_unbatched(x, weight, 1)) {
    return squeeze(conv_transpose1d(unsqueeze(x, 0), weight, bias, options), 0);
  }
  constexpr std::string_view kName = "conv_transpose1d";
  require_rank(kName, "the input", x, 3);
  require_rank(kName, "the weight", weight, 3);
  const auto planar = [&](std::string_view role, const Extents& given, int64_t neutral) {
    return Extents{neutral, expand(kName, role, given, 1, neutral)[0]};
  };
  const ConvTransposeOptions widthwise{planar("stride", options.stride, 1),
                                       planar("padding", options.padding, 0),
                                       planar("output_padding", options.output_padding, 0),
                                       planar("dilation", options.dilation, 1), options.groups};
  return composed(kName, [&] {
    return squeeze(conv_transpose2d(unsqueeze(x, 2), unsqueeze(weight, 2), bias, widthwise), 2);
  });
}

}  // namespace ferrule
