#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

/// Before opset 13, a line is everything from the axis on.
template <Tensor (*kOp)(const Tensor&, int64_t)>
Tensor along_lines(const Call& call) {
  const Tensor x = call[0];
  if (call.opset() >= 13) return kOp(x, call.axis(x.rank(), -1));
  return reshape(kOp(flatten(x, call.axis(x.rank(), 1)), -1), x.shape());
}

Tensor hardmax(const Tensor& x, int64_t dim) {
  if (x.element_count() == 0) return x;
  const Tensor places = arange(x.context(), 0, x.shape(dim), 1, DType::i32);
  return cast(eq(argmax(x, dim, true), along(places, wrap_axis(dim, x.rank()), x.rank())),
              x.dtype());
}

Tensor shrink(const Call& call) {
  const Tensor x = cast(call[0], DType::f32);
  const double bias = call.real("bias", 0);
  const double limit = call.real("lambd", 0.5);
  return cast(where(x < -limit, x + bias, where(x > limit, x - bias, 0)), call.dtype(0));
}

constexpr auto kActivations = std::to_array<Operator>({
    {"Relu", 6, "D", "",
     [](const Call& call) {
       return is_float(call.dtype(0)) ? relu(call[0]) : maximum(call[0], 0);
     }},
    {"LeakyRelu", 6, "D", "alpha",
     [](const Call& call) { return leaky_relu(call[0], call.real("alpha", 0.01)); }},
    {"PRelu", 7, "DD", "",
     [](const Call& call) { return where(lt(call[0], 0), call[0] * call[1], call[0]); }},
    {"ThresholdedRelu", 10, "D", "alpha",
     [](const Call& call) { return where(call[0] > call.real("alpha", 1), call[0], 0); }},
    {"Elu", 6, "D", "alpha", [](const Call& call) { return elu(call[0], call.real("alpha", 1)); }},
    {"Celu", 12, "F", "alpha",
     [](const Call& call) {
       const double alpha = call.real("alpha", 1);
       return elu(call[0] / alpha) * alpha;
     }},
    {"Selu", 6, "F", "alpha gamma",
     [](const Call& call) {
       return elu(call[0], call.real("alpha", 1.67326319)) * call.real("gamma", 1.05070102);
     }},
    {"Gelu", 20, "D", "approximate=none|tanh",
     [](const Call& call) {
       return gelu(call[0], call.text("approximate", "") == "tanh" ? Gelu::tanh : Gelu::exact);
     }},
    {"Sigmoid", 6, "D", "", [](const Call& call) { return sigmoid(call[0]); }},
    {"Swish", 24, "F", "alpha",
     [](const Call& call) {
       const Tensor x = call[0];
       const double alpha = call.real("alpha", 1);
       return alpha == 1 ? silu(x) : x * sigmoid(x * alpha);
     }},
    {"HardSigmoid", 6, "F", "alpha beta",
     [](const Call& call) {
       return hard_sigmoid(call[0], call.real("alpha", 0.2), call.real("beta", 0.5));
     }},
    {"HardSwish", 14, "F", "",
     [](const Call& call) { return call[0] * hard_sigmoid(call[0], 1.0 / 6, 0.5); }},
    {"Softplus", 1, "F", "", [](const Call& call) { return softplus(call[0]); }},
    {"Softsign", 1, "F", "", [](const Call& call) { return call[0] / (abs(call[0]) + 1); }},
    {"Mish", 18, "F", "", [](const Call& call) { return call[0] * tanh(softplus(call[0])); }},
    {"Shrink", 9, "D", "bias lambd", shrink},
    {"Softmax", 1, "D", "axis", along_lines<softmax>},
    {"LogSoftmax", 1, "D", "axis", along_lines<log_softmax>},
    {"Hardmax", 1, "D", "axis", along_lines<hardmax>},
});

}  // namespace

Operators activations_operators() { return kActivations; }

}  // namespace ferrule::onnx
