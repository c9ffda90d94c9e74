#pragma once

#include "dispatch/context_state.hpp"
#include "dispatch/dtype_versions.hpp"
#include "dispatch/op.hpp"

namespace ferrule::detail {

/// One call in the ABI's terms. It holds the context's lock, so no op may run while it lives.
class KernelCall {
 public:
  KernelCall(Link& link, const OpDefinition& op, const Attributes& attrs,
             std::span<const FerruleTensor> inputs, std::span<const FerruleTensor> outputs)
      : link_(link), op_(op), lock_(link.backend->host().mutex()) {
    FerruleCall& call = link.frame.call;
    call.op = static_cast<uint32_t>(op.slot);
    call.input_count = static_cast<uint32_t>(inputs.size());
    call.output_count = static_cast<uint32_t>(outputs.size());
    call.inputs = inputs.data();
    call.outputs = outputs.data();
    call.attrs = attrs.data();
    call.workspace = nullptr;
    call.workspace_bytes = 0;
    link.frame.error.clear();
  }

  /// Asks the backend. If it accepts, it may raise `workspace_bytes` from 0.
  bool query(uint64_t& workspace_bytes) const {
    const Backend& backend = *link_.backend;
    if (!plugin_knows_operands(link_.frame.call, backend.descriptor().abi_minor)) return false;
    const FerruleStatus status =
        backend.descriptor().supports(backend.context(), &link_.frame.call, &workspace_bytes);
    if (status != FERRULE_OK && status != FERRULE_UNSUPPORTED) fail(status);
    return status == FERRULE_OK;
  }

  /// Asks the backend, and if it accepts, provides the workspace.
  bool prepare() const {
    uint64_t workspace_bytes = 0;
    if (!query(workspace_bytes)) return false;
    if (workspace_bytes != 0) {
      if (workspace_bytes > link_.workspace_bytes) link_.grow_workspace(workspace_bytes);
      link_.frame.call.workspace_bytes = workspace_bytes;
    }
    link_.frame.call.workspace = link_.workspace;
    return true;
  }

  void execute() const {
    const auto slot = static_cast<uint32_t>(op_.slot);
    ++link_.counters[slot].calls;
    const Backend& backend = *link_.backend;
    const FerruleStatus status = backend.kernel(slot)(backend.context(), &link_.frame.call);
    if (status != FERRULE_OK) fail(status);
  }

  /// As execute(), and adds the call's time and FLOPs to the counters.
  void execute_profiled() const;

 private:
  [[noreturn]] void fail(FerruleStatus status) const;
  void wait() const;
  double flops() const;

  Link& link_;
  const OpDefinition& op_;
  std::scoped_lock<ContextLock> lock_;
};

}  // namespace ferrule::detail
