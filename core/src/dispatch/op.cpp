#include "dispatch/op.hpp"

#include <bit>

#include "base/refuse.hpp"
#include "device/decomposition.hpp"
#include "dispatch/context_state.hpp"
#include "dispatch/launch.hpp"
#include "dispatch/thread_state.hpp"
#include "ferrule/tape.hpp"
#include "tape/custom_gradient.hpp"
#include "tape/recording.hpp"

namespace ferrule::detail {

FERRULE_THREAD_LOCAL ThreadState thread_state;

namespace {

void check_inputs(const OpCall& call) {
  const OpDefinition& op = call.op;
  if (call.inputs.size() < op.min_inputs) {
    refuse("{}: it needs {} inputs, but got {}", op.name, op.min_inputs, call.inputs.size());
  }
  if (call.inputs.size() > op.max_inputs) {
    refuse("{}: it takes at most {} inputs, but got {}", op.name, op.max_inputs,
           call.inputs.size());
  }
  for (size_t index = 0; index < call.inputs.size(); ++index) {
    if (!call.inputs[index].defined()) refuse("{}: input {} is undefined", op.name, index);
    if (state_of(call.inputs[index]).context != state_of(call.inputs[0]).context) {
      refuse("{}: inputs 0 and {} belong to different contexts; move one with to(context)", op.name,
             index);
    }
  }
}

Tensor without_values(const OpCall& call, const TensorSpec& result) {
  if (call.updated_inputs() != 0) return call.inputs[std::countr_zero(call.updated_inputs())];
  return deferred(call.context(), result, [name = call.op.name]() -> Tensor {
    refuse("{}: its result was made while a network's shapes were inferred, and has no values",
           name);
  });
}

/// A fallback would have to fetch an input from a device that can do the work in pieces.
[[gnu::noinline]] bool prefers_decomposition(ContextState& context, const Launch& launch) {
  return std::ranges::any_of(launch.inputs, is_on_device) && decomposes_on_device(context, launch);
}

Tensor evaluate(const OpCall& call, const TensorSpec& result) {
  if (call.op.slot == kNoSlot) return call.op.compose(call, result);

  std::array<Tensor, kMaxOutputs> outputs;
  size_t output_count = 0;
  for (uint32_t mask = call.updated_inputs(); mask != 0; mask &= mask - 1) {
    outputs[output_count++] = call.inputs[std::countr_zero(mask)];
  }
  const Launch launch{call.context(),
                      call.op,
                      call.attrs,
                      call.inputs,
                      std::span(outputs.data(), std::max<size_t>(output_count, 1)),
                      result};
  ContextState& context = Access::state(launch.context);
  const bool decomposes = call.op.compose != nullptr &&
                          context.direct_link(call.op.slot) == nullptr &&
                          prefers_decomposition(context, launch);
  if (!decomposes && try_launch(launch)) return std::move(outputs[0]);
  if (call.op.compose == nullptr) refuse_launch(launch);

  Tensor composed = call.op.compose(call, result);
  if (!call.in_place) return composed;
  copy_into(outputs[0], composed);
  return std::move(outputs[0]);
}

Tensor evaluate_and_record(const OpCall& call, const TensorSpec& result) {
  // An in-place op changes its inputs, so the tapes look at those first.
  std::vector<std::pair<Recording*, Node>> pending;
  for (Recording* recording : active_recordings()) {
    pending.emplace_back(recording, recording->prepare(call));
  }
  Tensor output = [&] {
    const Tape::Pause pause;
    return evaluate(call, result);
  }();
  if (!call.inputs.empty()) pass_lineage(call, output);
  if (CustomForward* forward = thread_state.custom_forward;
      forward != nullptr && &call.op != &detach_op) {
    for (const Tensor& input : call.inputs) forward->note_use(input);
  }
  for (auto& [recording, node] : pending) recording->commit(std::move(node), call, output);
  return output;
}

}  // namespace

const OpDefinition& slot_definition(uint32_t slot) {
#define FERRULE_ADDRESS(name, NAME, Attrs) &name##_op,
  static constexpr std::array<const OpDefinition*, FERRULE_OP_COUNT> kDefinitions{
      FERRULE_OPS(FERRULE_ADDRESS)};
#undef FERRULE_ADDRESS
  return *kDefinitions.at(slot);
}

TensorSpec infer(const OpCall& call) {
  check_inputs(call);
  TensorSpec result = call.op.infer(call);
  if (call.in_place && result != spec_of(call.inputs[0])) {
    refuse("{}: its result, {}{}, cannot be written over {}", call.op.name, result.dtype,
           result.shape, call.inputs[0]);
  }
  return result;
}

Tensor run(const OpCall& call) {
  const TensorSpec result = infer(call);
  const ThreadState& thread = thread_state;
  if (thread.shapes_only) return without_values(call, result);
  const bool is_watched =
      thread.recordings != nullptr || std::ranges::any_of(call.inputs, [](const Tensor& input) {
        return has_lineage(state_of(input));
      });
  return is_watched ? evaluate_and_record(call, result) : evaluate(call, result);
}

}  // namespace ferrule::detail
