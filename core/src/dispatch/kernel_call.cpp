#include "dispatch/kernel_call.hpp"

#include "base/machine.hpp"
#include "device/device_memory.hpp"

namespace ferrule::detail {

void KernelCall::execute_profiled() const {
  OpCounters& counters = link_.counters[op_.slot];
  if (DeviceClock* clock = clock_of(*link_.memory)) {
    clock->start();
    execute();
    clock->stop(op_.slot);
  } else {
    wait();
    const Stopwatch stopwatch;
    execute();
    wait();
    counters.seconds += stopwatch.seconds();
  }
  counters.flops += flops();
}

void KernelCall::fail(FerruleStatus status) const {
  link_.frame.error.raise(status, op_.name, link_.backend->name(),
                          link_.memory->is_device() ? device_remedy(status) : "");
}

/// A backend with its own memory may only have queued its calls.
void KernelCall::wait() const {
  if (link_.memory->is_device()) as_device(*link_.memory).synchronize(op_.name);
}

double KernelCall::flops() const {
  const FerruleCall& call = link_.frame.call;
  if (op_.flops != nullptr) return op_.flops(call);
  const int64_t read = call.input_count != 0 ? ferrule_element_count(call.inputs) : 0;
  return static_cast<double>(std::max(read, ferrule_element_count(call.outputs)));
}

}  // namespace ferrule::detail
