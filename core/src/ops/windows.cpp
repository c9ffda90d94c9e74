#include "ops/windows.hpp"

namespace ferrule::detail {

FerruleConvAttrs conv_attrs(std::string_view op, const ConvOptions& options) {
  const Dims stride = expand(op, "stride", options.stride, 2, 1);
  const Dims padding = expand(op, "padding", options.padding, 2, 0);
  const Dims dilation = expand(op, "dilation", options.dilation, 2, 1);
  return {.stride = {stride[0], stride[1]},
          .padding = {padding[0], padding[1]},
          .dilation = {dilation[0], dilation[1]},
          .groups = expand(op, "groups", options.groups, 1, 1)[0]};
}

ConvOptions options_of(const Attributes& attributes) {
  const auto attrs = attributes.as<FerruleConvAttrs>();
  return {.stride = {attrs.stride[0], attrs.stride[1]},
          .padding = {attrs.padding[0], attrs.padding[1]},
          .dilation = {attrs.dilation[0], attrs.dilation[1]},
          .groups = attrs.groups};
}

Shape convolved_shape(std::string_view op, size_t spatial, const Shape& x, const Shape& weight,
                      const ConvOptions& options) {
  if (x.size() != spatial + 2 || weight.size() != spatial + 2) {
    refuse(
        "{}: input and weight need {} dimensions, the first two being batch and channels, but they "
        "are {} and {}",
        op, spatial + 2, x, weight);
  }
  const Dims stride = expand(op, "stride", options.stride, spatial, 1);
  const Dims padding = expand(op, "padding", options.padding, spatial, 0);
  const Dims dilation = expand(op, "dilation", options.dilation, spatial, 1);
  const int64_t groups = expand(op, "groups", options.groups, 1, 1)[0];
  if (weight[0] % groups != 0) {
    refuse("{}: the {} output channels of weight {} do not divide into {} groups", op, weight[0],
           weight, groups);
  }
  if (x[1] % groups != 0 || x[1] / groups != weight[1]) {
    refuse("{}: input has {} channels but weight {} expects {}", op, x[1], weight,
           static_cast<double>(weight[1]) * static_cast<double>(groups));
  }
  Shape result{x[0], weight[0]};
  for (size_t dim = 0; dim < spatial; ++dim) {
    const int64_t padded = x[dim + 2] + 2 * padding[dim];
    const int64_t kernel = weight[dim + 2];
    if (kernel == 0 || padded == 0 || kernel - 1 > (padded - 1) / dilation[dim]) {
      refuse("{}: the window of weight {} with dilation {} does not fit input {} with padding {}",
             op, weight, dilation, x, padding);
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

Tensor padded(const Tensor& x, const Dims& before, const Dims& after, double value) {
  TensorSpec result = spec_of(x);
  for (size_t dim = 0; dim < before.size(); ++dim) result.shape[dim] += before[dim] + after[dim];
  if (result.shape == x.shape()) return x;
  Tensor y = filled(x.context(), result, value);
  slice_write_in_place(y, x, before);
  return y;
}

}  // namespace ferrule::detail
