#include "ops/common.hpp"

namespace ferrule {
namespace detail {
namespace {

constexpr std::array kSgdFields{
    FERRULE_FIELD(FerruleSgdAttrs, learning_rate), FERRULE_FIELD(FerruleSgdAttrs, momentum),
    FERRULE_FIELD(FerruleSgdAttrs, weight_decay), FERRULE_FIELD(FerruleSgdAttrs, nesterov)};

constexpr std::array kAdamFields{
    FERRULE_FIELD(FerruleAdamAttrs, learning_rate), FERRULE_FIELD(FerruleAdamAttrs, beta1),
    FERRULE_FIELD(FerruleAdamAttrs, beta2),         FERRULE_FIELD(FerruleAdamAttrs, eps),
    FERRULE_FIELD(FerruleAdamAttrs, weight_decay),  FERRULE_FIELD(FerruleAdamAttrs, decoupled)};

TensorSpec like_parameter(std::string_view op, std::span<const Tensor> tensors) {
  const Tensor& parameter = tensors[0];
  if (parameter.dtype() != DType::f32) {
    refuse("{}: only f32 parameters can be trained, but this is {}; cast or freeze it", op,
           parameter);
  }
  for (const Tensor& tensor : tensors) {
    if (spec_of(tensor) != spec_of(parameter)) {
      refuse("{}: the parameter is {}, but its gradient or state is {}", op, parameter, tensor);
    }
  }
  return spec_of(parameter);
}

TensorSpec infer_binary_adam_step(const OpCall& call) {
  constexpr std::string_view kName = "binary_adam_step";
  const Tensor& latent = call.inputs[0];
  const Tensor& x = call.inputs[5];
  require_rank(kName, "the latent weight", latent, 2);
  require_rank(kName, "x", x, 2);
  const int64_t n = latent.shape(0);
  const int64_t k = latent.shape(1);
  const auto require = [&](size_t index, std::string_view role, const Shape& shape, DType dtype) {
    if (spec_of(call.inputs[index]) == TensorSpec{shape, dtype}) return;
    refuse("{}: {} must be {}{}, but is {}", kName, role, dtype, shape, call.inputs[index]);
  };
  require(0, "the latent weight", {n, k}, DType::f32);
  require(1, "moments", {2, n, k}, DType::f32);
  require(2, "signs", {n, k}, DType::bits);
  require(3, "magnitudes", {n}, DType::f32);
  require(4, "dy", {x.shape(0), n}, DType::f32);
  require(5, "x", {x.shape(0), k}, x.dtype() == DType::bits ? DType::bits : DType::f32);
  require(6, "x_offset", {k}, DType::f32);
  require(7, "the step", {}, DType::i32);
  return spec_of(latent);
}

Tensor compose_binary_adam_step(const OpCall& call, const TensorSpec& /*result*/) {
  const Tensor& latent = call.inputs[0];
  const Tensor& x = call.inputs[5];
  const auto moment = [&](int64_t index) {
    return squeeze(slice(call.inputs[1], 0, index, index + 1), 0);
  };
  run(adam_step_op,
      {latent,
       matmul(transpose(call.inputs[4]),
              (x.dtype() == DType::bits ? unpack_bits(x) : x) - call.inputs[6]),
       moment(0), moment(1), call.inputs[7]},
      call.attrs);
  clamp_in_place(latent, -1, 1);
  copy_into(call.inputs[2], pack_bits(latent));
  copy_into(call.inputs[3], sum(abs(latent), {1}));
  return latent;
}

}  // namespace

constexpr OpDefinition binarize_op{
    .name = "binarize",
    .slot = FERRULE_OP_BINARIZE,
    .infer = like_float_input,
    .saves = {kInput0},
    .gradient = [](const Backward& b,
                   size_t) { return clamp_grad(b.upstream(), b.input(0), -1, 1); },
    .compose =
        [](const OpCall& call, const TensorSpec& result) {
          const Tensor x = widened(call.inputs[0]);
          return cast(sign(x) * mean(abs(x)), result.dtype);
        },
};

constexpr OpDefinition sgd_step_op{
    .name = "sgd_step",
    .slot = FERRULE_OP_SGD_STEP,
    .min_inputs = 2,
    .max_inputs = 3,
    .attributes = kSgdFields,
    .updates = kInput0 | kInput2,
    .infer = [](const OpCall& call) { return like_parameter("sgd_step", call.inputs); },
};

constexpr OpDefinition adam_step_op{
    .name = "adam_step",
    .slot = FERRULE_OP_ADAM_STEP,
    .min_inputs = 5,
    .attributes = kAdamFields,
    .updates = kInput0 | kInput2 | kInput3,
    .infer =
        [](const OpCall& call) {
          if (spec_of(call.inputs[4]) != TensorSpec{{}, DType::i32}) {
            refuse("adam_step: the step must be i32[], but is {}", call.inputs[4]);
          }
          return like_parameter("adam_step", call.inputs.first(4));
        },
};

constexpr OpDefinition binary_adam_step_op{
    .name = "binary_adam_step",
    .slot = FERRULE_OP_BINARY_ADAM_STEP,
    .min_inputs = 8,
    .attributes = kAdamFields,
    .updates = kInput0 | kInput1 | kInput2 | kInput3,
    .infer = infer_binary_adam_step,
    .compose = compose_binary_adam_step,
    .flops =
        [](const FerruleCall& call) {
          return 2 * static_cast<double>(ferrule_element_count(call.inputs)) *
                 static_cast<double>(call.inputs[4].shape[0]);
        },
};

}  // namespace detail

using namespace detail;

Tensor binarize(const Tensor& x) { return run(binarize_op, {x}); }

}  // namespace ferrule
