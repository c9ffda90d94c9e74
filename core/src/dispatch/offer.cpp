#include "dispatch/offer.hpp"

#include "dispatch/kernel_call.hpp"

namespace ferrule::detail {
namespace {

/// Fills in all of a descriptor but its buffer, which stays null.
void describe(FerruleTensor& view, const TensorSpec& spec, const Dims& strides, uint32_t memory) {
  std::memcpy(view.shape, spec.shape.begin(), sizeof(view.shape));
  std::memcpy(view.strides, strides.begin(), sizeof(view.strides));
  view.buffer = nullptr;
  view.byte_offset = 0;
  view.rank = spec.shape.rank();
  view.dtype = static_cast<int32_t>(spec.dtype);
  view.memory = memory;
  view.flags = 0;
  view.layout = 0;
  std::memset(view.reserved, 0, sizeof(view.reserved));
}

void attach(FerruleTensor& view, const TensorState& tensor) {
  Storage& storage = *tensor.storage;
  view.buffer = storage.buffer();
  view.byte_offset = tensor.byte_offset;
  view.flags = storage.is_read_only() ? FERRULE_TENSOR_READ_ONLY : 0;
}

/// A launch's operands in the ABI's terms, without buffers until attach_buffers().
class Operands {
 public:
  Operands(const Link& link, const Launch& launch, Staging staging)
      : launch_(launch), memory_(link.memory->kind()) {
    FerruleTensor* view = inputs_.data();
    for (const Tensor& input : launch.inputs) {
      describe_operand(*view++, state_of(input), staging, launch.op.elementwise);
    }
    view = outputs_.data();
    for (const Tensor& output : launch.outputs) {
      if (output.defined()) {
        describe_operand(*view++, state_of(output), staging, false);
      } else {
        describe_staged(*view++, launch.result, staging);
      }
    }
  }

  std::span<const FerruleTensor> inputs() const { return {inputs_.data(), launch_.inputs.size()}; }
  std::span<const FerruleTensor> outputs() const {
    return {outputs_.data(), launch_.outputs.size()};
  }

  void attach_inputs() { attach_buffers(inputs_.data(), launch_.inputs); }
  void attach_outputs() { attach_buffers(outputs_.data(), launch_.outputs); }

 private:
  void describe_operand(FerruleTensor& view, const TensorState& tensor, Staging staging,
                        bool broadcasts) const {
    const Shape& shape = broadcasts ? launch_.result.shape : tensor.spec.shape;
    if (staging != Staging::same_layout) {
      describe_staged(view, {shape, tensor.spec.dtype}, staging);
    } else if (broadcasts && tensor.spec.shape != shape) {
      describe(view, {shape, tensor.spec.dtype}, broadcast_strides(tensor, shape), memory_);
    } else {
      describe(view, tensor.spec, tensor.strides, memory_);
    }
  }

  void describe_staged(FerruleTensor& view, const TensorSpec& spec, Staging staging) const {
    describe(view, spec, contiguous_strides(spec), memory_);
    view.dtype = static_cast<int32_t>(staged_dtype(spec.dtype, staging));
  }

  void attach_buffers(FerruleTensor* view, std::span<const Tensor> tensors) const {
    for (const Tensor& tensor : tensors) {
      // A host tensor in a shape-only call gets no buffer.
      if (storage_of(tensor).memory().kind() == memory_) attach(*view, state_of(tensor));
      ++view;
    }
  }

  const Launch& launch_;
  uint32_t memory_;
  std::array<FerruleTensor, kMaxInputs> inputs_;
  std::array<FerruleTensor, kMaxOutputs> outputs_;
};

bool knows_attributes(const Link& link, const Launch& launch) {
  return plugin_knows(launch.op.attributes, launch.attrs, link.backend->descriptor().abi_minor);
}

bool query_staged(Link& link, const Launch& launch, Staging staging, uint64_t& workspace_bytes) {
  if (!knows_attributes(link, launch)) return false;
  const Operands operands(link, launch, staging);
  const KernelCall call(link, launch.op, launch.attrs, operands.inputs(), operands.outputs());
  workspace_bytes = 0;
  return call.query(workspace_bytes);
}

}  // namespace

bool would_accept(Link& link, const Launch& launch, Staging staging) {
  uint64_t workspace_bytes = 0;
  return query_staged(link, launch, staging, workspace_bytes);
}

uint64_t workspace_for(Link& link, const Launch& launch) {
  if (link.backend->kernel(launch.op.slot) == nullptr) return 0;
  for (const Staging staging : {Staging::same_layout, Staging::contiguous, Staging::widened}) {
    if (uint64_t bytes = 0; query_staged(link, launch, staging, bytes)) return bytes;
  }
  return 0;
}

[[gnu::flatten]] bool call_kernel(Link& link, const Launch& launch, bool is_fallback) {
  if (!knows_attributes(link, launch)) return false;
  const bool allocates = !launch.outputs[0].defined();
  Operands operands(link, launch, Staging::same_layout);
  // Before the lock, since this materializes placeholders.
  operands.attach_inputs();
  if (!allocates) operands.attach_outputs();

  const KernelCall call(link, launch.op, launch.attrs, operands.inputs(), operands.outputs());
  if (!call.prepare()) return false;
  if (allocates) {
    launch.outputs[0] = uninitialized(launch.context, launch.result, link.memory);
    operands.attach_outputs();
  }
  if (is_fallback) ++link.counters[launch.op.slot].fallbacks;
  if (Access::state(launch.context).is_profiled()) {
    call.execute_profiled();
  } else {
    call.execute();
  }
  return true;
}

}  // namespace ferrule::detail
