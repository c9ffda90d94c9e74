#include "ops/windows.hpp"

namespace ferrule {
namespace detail {
namespace {

Shape output_shape(const OpCall& call, const Shape& x, const Shape& weight) {
  const std::string_view op = call.op.name;
  const ConvOptions options = options_of(call.attrs);
  if (weight.size() != 6 || options.groups != 1) {
    refuse(
        "{}: it needs one group, and a weight [out height, out width, out channels, in channels, "
        "kernel height, kernel width], but that is {}",
        op, weight);
  }
  const Shape y = convolved_shape(op, 2, x, {weight[2], weight[3], weight[4], weight[5]}, options);
  if (y[2] != weight[0] || y[3] != weight[1]) {
    refuse("{}: input {} gives {} x {} positions, but weight {} has {} x {}", op, x, y[2], y[3],
           weight, weight[0], weight[1]);
  }
  return y;
}

TensorSpec infer_gradient(const OpCall& call, const Shape& x, const Shape& weight) {
  if (output_shape(call, x, weight) != call.inputs[0].shape()) {
    refuse("{}: {} is not the gradient for input {} and weight {}", call.op.name, call.inputs[0], x,
           weight);
  }
  return {requested(call).shape, float_dtype_of_all(call)};
}

double flops_of(const FerruleTensor& y, const FerruleTensor& weight) {
  return 2 * static_cast<double>(y.shape[0]) * static_cast<double>(ferrule_element_count(&weight));
}

}  // namespace

constexpr OpDefinition locally_connected2d_op{
    .name = "locally_connected2d",
    .slot = FERRULE_OP_LOCALLY_CONNECTED2D,
    .min_inputs = 2,
    .max_inputs = 3,
    .attributes = kConvFields,
    .infer =
        [](const OpCall& call) {
          const Shape y = output_shape(call, call.inputs[0].shape(), call.inputs[1].shape());
          const Shape bias{y[1], y[2], y[3]};
          if (call.inputs.size() == 3 && call.inputs[2].shape() != bias) {
            refuse("{}: bias is {} but must be {}", call.op.name, call.inputs[2].shape(), bias);
          }
          return TensorSpec{y, float_dtype_of_all(call)};
        },
    .saves = {kInput1, kInput0},
    .gradient =
        [](const Backward& b, size_t input) {
          if (input == 2) return sum(b.upstream(), {0});
          return run(
              input == 0 ? locally_connected2d_input_grad_op : locally_connected2d_weight_grad_op,
              {b.upstream(), b.input(1 - input)}, b.attrs(), b.input_spec(input));
        },
    .flops = [](const FerruleCall& call) { return flops_of(call.outputs[0], call.inputs[1]); },
};

constexpr OpDefinition locally_connected2d_input_grad_op{
    .name = "locally_connected2d_input_grad",
    .slot = FERRULE_OP_LOCALLY_CONNECTED2D_INPUT_GRAD,
    .min_inputs = 2,
    .attributes = kConvFields,
    .infer =
        [](const OpCall& call) {
          return infer_gradient(call, requested(call).shape, call.inputs[1].shape());
        },
    .flops = [](const FerruleCall& call) { return flops_of(call.inputs[0], call.inputs[1]); },
};

constexpr OpDefinition locally_connected2d_weight_grad_op{
    .name = "locally_connected2d_weight_grad",
    .slot = FERRULE_OP_LOCALLY_CONNECTED2D_WEIGHT_GRAD,
    .min_inputs = 2,
    .attributes = kConvFields,
    .infer =
        [](const OpCall& call) {
          return infer_gradient(call, call.inputs[1].shape(), requested(call).shape);
        },
    .flops = [](const FerruleCall& call) { return flops_of(call.inputs[0], call.outputs[0]); },
};

}  // namespace detail

using namespace detail;

Tensor locally_connected2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
                           const WindowOptions& options) {
  const FerruleConvAttrs attrs =
      conv_attrs("locally_connected2d", {options.stride, options.padding, options.dilation});
  return bias.defined() ? run(locally_connected2d_op, {x, weight, bias}, attrs)
                        : run(locally_connected2d_op, {x, weight}, attrs);
}

}  // namespace ferrule
