#include "dispatch/kernel_call.hpp"

#include <chrono>

namespace ferrule::detail {

void KernelCall::execute_profiled() {
  wait();
  const auto start = std::chrono::steady_clock::now();
  execute();
  wait();
  OpCounters& counters = link_.counters[call_.op];
  counters.seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  counters.flops += flops();
}

void KernelCall::fail(FerruleStatus status) {
  error_.raise(status, op_.name, link_.backend->name());
}

/// A backend with its own memory may only have queued its calls.
void KernelCall::wait() {
  if (link_.memory->kind() != FERRULE_MEMORY_DEVICE) return;
  const Backend& backend = *link_.backend;
  const auto* memory =
      static_cast<const FerruleMemoryExtension*>(backend.extension(FERRULE_MEMORY_EXTENSION));
  const FerruleStatus status = memory->synchronize(backend.context(), error_.get());
  if (status != FERRULE_OK) fail(status);
}

double KernelCall::flops() const {
  if (op_.flops != nullptr) return op_.flops(call_);
  const int64_t read = call_.input_count != 0 ? ferrule_element_count(call_.inputs) : 0;
  return static_cast<double>(std::max(read, ferrule_element_count(call_.outputs)));
}

}  // namespace ferrule::detail
