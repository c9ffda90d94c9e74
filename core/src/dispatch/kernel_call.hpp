#pragma once

#include "dispatch/context_state.hpp"
#include "dispatch/op.hpp"

namespace ferrule::detail {

/// Fills in all of a descriptor but its buffer, which stays null.
inline void describe(FerruleTensor& view, const TensorSpec& spec, const Dims& strides,
                     uint32_t memory) {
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

/// Materializes a placeholder, so the context must not be locked for an input.
inline void attach(FerruleTensor& view, const TensorState& tensor) {
  Storage& storage = *tensor.storage;
  view.buffer = storage.buffer();
  view.byte_offset = tensor.byte_offset;
  view.flags = storage.is_read_only() ? FERRULE_TENSOR_READ_ONLY : 0;
}

/// One call in the ABI's terms. Its steps need the context's lock.
class KernelCall {
 public:
  KernelCall(Link& link, const OpDefinition& op, const Attributes& attrs,
             std::span<const FerruleTensor> inputs, std::span<const FerruleTensor> outputs)
      : link_(link),
        op_(op),
        call_{.struct_size = sizeof(FerruleCall),
              .op = static_cast<uint32_t>(op.slot),
              .input_count = static_cast<uint32_t>(inputs.size()),
              .output_count = static_cast<uint32_t>(outputs.size()),
              .inputs = inputs.data(),
              .outputs = outputs.data(),
              .attrs = attrs.data(),
              .error = error_.get()} {}

  bool is_supported() {
    const Backend& backend = *link_.backend;
    const FerruleStatus status =
        backend.descriptor().supports(backend.context(), &call_, &workspace_bytes_);
    if (status == FERRULE_OK) return true;
    if (status != FERRULE_UNSUPPORTED) fail(status);
    return false;
  }

  /// After the backend has accepted the call.
  void provide_workspace() {
    if (workspace_bytes_ > link_.workspace_bytes) link_.resize_workspace(workspace_bytes_);
    call_.workspace = link_.workspace;
    call_.workspace_bytes = workspace_bytes_;
  }

  void execute() {
    ++link_.counters[call_.op].calls;
    const Backend& backend = *link_.backend;
    const FerruleStatus status = backend.kernel(call_.op)(backend.context(), &call_);
    if (status != FERRULE_OK) fail(status);
  }

  /// As execute(), and adds the call's time and FLOPs to the counters.
  void execute_profiled();

 private:
  [[noreturn]] void fail(FerruleStatus status);
  void wait();
  double flops() const;

  Link& link_;
  const OpDefinition& op_;
  ErrorBuffer error_;
  FerruleCall call_;
  uint64_t workspace_bytes_ = 0;
};

}  // namespace ferrule::detail
