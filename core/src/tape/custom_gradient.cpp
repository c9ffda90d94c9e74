#include "base/refuse.hpp"
#include "dispatch/thread_state.hpp"
#include "ops/common.hpp"
#include "tape/recording.hpp"

namespace ferrule {
namespace detail {
namespace {

// (inputs..., result) -> result. It joins a result to the inputs that its gradient goes to.
constexpr OpDefinition kCustomGradient{
    .name = "custom_gradient",
    .max_inputs = kAnyCount,
    .infer = [](const OpCall& call) { return spec_of(call.inputs.back()); },
    .gradient = [](const Backward&, size_t) -> Tensor {
      refuse("custom_gradient: backward cannot run through a replay of it");
    },
    .compose = [](const OpCall& call, const TensorSpec&) { return call.inputs.back().detach(); },
};

}  // namespace
}  // namespace detail

Tensor custom_gradient(const std::vector<Tensor>& inputs, const ForwardFunction& forward,
                       const BackwardFunction& backward) {
  if (!forward || !backward) refuse("custom_gradient: it needs both functions");
  std::vector<Tensor> operands;
  operands.reserve(inputs.size() + 1);
  for (const Tensor& input : inputs) operands.push_back(input.detach());
  const Tensor result = forward(operands).detach();

  operands = inputs;
  operands.push_back(result);
  Tensor output = detail::run({detail::kCustomGradient, operands, detail::no_attributes()});
  if (detail::thread_state.shapes_only) return output;
  for (detail::Recording* recording : detail::active_recordings()) {
    recording->override_gradient(backward, operands, output);
  }
  return output;
}

}  // namespace ferrule
