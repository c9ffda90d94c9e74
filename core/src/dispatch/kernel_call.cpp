#include "dispatch/kernel_call.hpp"

#include "base/machine.hpp"
#include "device/device_memory.hpp"

namespace ferrule::detail {

void KernelCall::execute_profiled() const {
  wait();
  const Stopwatch stopwatch;
  execute();
  wait();
  OpCounters& counters = link_.counters[op_.slot];
  counters.seconds += stopwatch.seconds();
  counters.flops += flops();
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
