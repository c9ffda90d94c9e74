#include "tape/custom_gradient.hpp"

#include "base/refuse.hpp"
#include "ops/common.hpp"
#include "tape/recording.hpp"

namespace ferrule {
namespace detail {

constexpr OpDefinition custom_gradient_op{
    .name = "custom_gradient",
    .max_inputs = kAnyCount,
    .infer = [](const OpCall& call) { return spec_of(call.inputs.back()); },
    .gradient = [](const Backward&, size_t) -> Tensor {
      refuse("custom_gradient: backward cannot run through a replay of it");
    },
    .compose = [](const OpCall& call, const TensorSpec&) { return call.inputs.back().detach(); },
};

void CustomForward::note_use(const Tensor& tensor) {
  const auto is_it = [&](const Tensor& input) { return same_tensor(input, tensor); };
  if (thread_state.pause_depth != pause_depth_ || std::ranges::any_of(inputs_, is_it)) return;
  captured_ = merged(captured_, origins_of(state_of(tensor)));
  if (outer_ != nullptr) outer_->note_use(tensor);
}

void CustomForward::note_read(const Tensor& tensor) {
  if (thread_state.pause_depth != pause_depth_) return;
  reads_values_ = true;
  note_use(tensor);
  if (outer_ != nullptr) outer_->reads_values_ = true;
}

}  // namespace detail

Tensor custom_gradient(const std::vector<Tensor>& inputs, const ForwardFunction& forward,
                       const BackwardFunction& backward) {
  if (!forward || !backward) refuse("custom_gradient: it needs both functions");
  std::vector<Tensor> operands;
  operands.reserve(inputs.size() + 1);
  for (const Tensor& input : inputs) operands.push_back(input.detach());
  Tensor result;
  detail::Handle<detail::Lineage> captured;
  bool reads_values = false;
  {
    detail::CustomForward watch(inputs);
    const Tensor computed = forward(operands);
    watch.note_use(computed);
    result = computed.detach();
    captured = watch.captured();
    reads_values = watch.reads_values();
  }

  operands = inputs;
  operands.push_back(result);
  Tensor output = detail::run({detail::custom_gradient_op, operands, detail::no_attributes()});
  if (detail::thread_state.shapes_only) return output;
  for (detail::Recording* recording : detail::active_recordings()) {
    recording->override_gradient(backward, reads_values ? forward : nullptr, operands, output,
                                 captured);
  }
  if (!detail::thread_state.makes_constants() && is_float(output.dtype())) {
    detail::set_origins(output,
                        detail::merged(detail::origins_of(detail::state_of(output)), captured));
  }
  return output;
}

}  // namespace ferrule
