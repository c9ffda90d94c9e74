#include "dispatch/kernel_call.hpp"

#include <chrono>

namespace ferrule::detail {
namespace {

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
  if (storage.memory().kind() != view.memory) return;  // a host tensor in a shape-only call
  view.buffer = storage.buffer();
  view.byte_offset = tensor.byte_offset;
  view.flags = storage.is_read_only() ? FERRULE_TENSOR_READ_ONLY : 0;
}

/// A launch in the ABI's terms, without buffers until attach_buffers().
class Frame {
 public:
  Frame(const Link& link, const Launch& launch, Staging staging) : link_(link), launch_(launch) {
    for (size_t index = 0; index < launch.inputs.size(); ++index) {
      describe_operand(inputs_[index], launch.inputs[index], staging, launch.op.elementwise);
    }
    for (size_t index = 0; index < launch.outputs.size(); ++index) {
      describe_operand(outputs_[index], launch.outputs[index], staging, false);
    }
    call_ = {.struct_size = sizeof(FerruleCall),
             .op = static_cast<uint32_t>(launch.op.slot),
             .input_count = static_cast<uint32_t>(launch.inputs.size()),
             .output_count = static_cast<uint32_t>(launch.outputs.size()),
             .inputs = inputs_.data(),
             .outputs = outputs_.data(),
             .attrs = launch.attrs.data(),
             .error = error_.get()};
  }

  void attach_buffers() {
    for (size_t index = 0; index < launch_.inputs.size(); ++index) {
      attach(inputs_[index], state_of(launch_.inputs[index]));
    }
    for (size_t index = 0; index < launch_.outputs.size(); ++index) attach_output(index);
  }
  void attach_output(size_t index) {
    const Tensor& output = launch_.outputs[index];
    if (output.defined()) attach(outputs_[index], state_of(output));
  }

  bool query(uint64_t& workspace_bytes) {
    const Backend& backend = *link_.backend;
    if (!plugin_knows(launch_.op.attributes, launch_.attrs, backend.descriptor().abi_minor)) {
      return false;
    }
    const FerruleStatus status =
        backend.descriptor().supports(backend.context(), &call_, &workspace_bytes);
    if (status != FERRULE_UNSUPPORTED) check(status);
    return status == FERRULE_OK;
  }

  void execute(uint64_t workspace_bytes) {
    call_.workspace = link_.workspace;
    call_.workspace_bytes = workspace_bytes;
    check(link_.backend->kernel(call_.op)(link_.backend->context(), &call_));
  }

  /// A backend with its own memory may only have queued its calls.
  void wait() {
    if (link_.memory->kind() != FERRULE_MEMORY_DEVICE) return;
    const Backend& backend = *link_.backend;
    const auto* memory =
        static_cast<const FerruleMemoryExtension*>(backend.extension(FERRULE_MEMORY_EXTENSION));
    check(memory->synchronize(backend.context(), error_.get()));
  }

  double flops() const {
    if (launch_.op.flops != nullptr) return launch_.op.flops(call_);
    const int64_t read = call_.input_count != 0 ? ferrule_element_count(call_.inputs) : 0;
    return static_cast<double>(std::max(read, ferrule_element_count(call_.outputs)));
  }

 private:
  void describe_operand(FerruleTensor& view, const Tensor& tensor, Staging staging,
                        bool broadcasts) const {
    const uint32_t memory = link_.memory->kind();
    if (tensor.defined() && staging == Staging::same_layout) {
      const TensorState& state = state_of(tensor);
      const Shape& shape = launch_.result.shape;
      if (broadcasts && state.spec.shape != shape) {
        describe(view, {shape, state.spec.dtype}, broadcast_strides(state, shape), memory);
      } else {
        describe(view, state.spec, state.strides, memory);
      }
      return;
    }
    TensorSpec spec = tensor.defined() ? spec_of(tensor) : launch_.result;
    if (broadcasts) spec.shape = launch_.result.shape;
    spec.dtype = staged_dtype(spec.dtype, staging);
    describe(view, spec, contiguous_strides(spec), memory);
  }

  void check(FerruleStatus status) {
    if (status != FERRULE_OK) error_.raise(status, launch_.op.name, link_.backend->name());
  }

  const Link& link_;
  const Launch& launch_;
  std::array<FerruleTensor, kMaxInputs> inputs_;
  std::array<FerruleTensor, kMaxOutputs> outputs_;
  FerruleCall call_;
  ErrorBuffer error_;
};

}  // namespace

bool would_accept(Link& link, const Launch& launch, Staging staging) {
  Frame frame(link, launch, staging);
  const std::scoped_lock lock(link.backend->host().mutex());
  uint64_t workspace_bytes = 0;
  return frame.query(workspace_bytes);
}

bool call_kernel(Link& link, const Launch& launch, bool is_fallback) {
  Frame frame(link, launch, Staging::same_layout);
  frame.attach_buffers();  // before the lock, since this materializes placeholders

  const std::scoped_lock lock(link.backend->host().mutex());
  uint64_t workspace_bytes = 0;
  if (!frame.query(workspace_bytes)) return false;
  if (workspace_bytes > link.workspace_bytes) link.resize_workspace(workspace_bytes);
  if (!launch.outputs[0].defined()) {
    launch.outputs[0] = uninitialized(launch.context, launch.result, link.memory);
    frame.attach_output(0);
  }

  OpCounters& counters = link.counters[launch.op.slot];
  ++counters.calls;
  counters.fallbacks += is_fallback ? 1 : 0;
  if (!Access::state(launch.context).is_profiled()) {
    frame.execute(workspace_bytes);
    return true;
  }
  frame.wait();
  const auto start = std::chrono::steady_clock::now();
  frame.execute(workspace_bytes);
  frame.wait();
  counters.seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  counters.flops += frame.flops();
  return true;
}

}  // namespace ferrule::detail
