#include "device/device_memory.hpp"
#include "dispatch/context_state.hpp"
#include "ferrule/device.hpp"

namespace ferrule {

bool is_on_device(const Tensor& tensor) { return detail::storage_of(tensor).memory().is_device(); }

std::vector<DeviceStatistics> device_statistics(const Context& context) {
  std::vector<DeviceStatistics> statistics;
  for (const auto& link : detail::Access::state(context).links()) {
    if (!link->memory->is_device()) continue;
    statistics.push_back(detail::as_device(*link->memory).statistics());
  }
  return statistics;
}

std::vector<FallbackCost> fallback_costs(const Context& context) {
  detail::ContextState& state = detail::Access::state(context);
  const std::scoped_lock lock(state.host().mutex());
  std::vector<FallbackCost> costs;
  for (uint32_t op = 0; op < FERRULE_OP_COUNT; ++op) {
    const Traffic& transfers = state.fallback_transfers(op);
    if (transfers.calls != 0) costs.push_back({std::string(registry::op_name(op)), transfers});
  }
  return costs;
}

}  // namespace ferrule
