#include "ferrule/hardware.hpp"

#include "base/text.hpp"
#include "dispatch/context_state.hpp"
#include "dispatch/offer.hpp"
#include "ferrule/plan.hpp"

namespace ferrule {
namespace {

class WorkspaceObserver final : public detail::LaunchObserver {
 public:
  explicit WorkspaceObserver(Context target) : target_(std::move(target)) {}

  void observe(const detail::Launch& launch, const Attempt& attempt) override {
    detail::Link& link = *detail::Access::state(target_).links().front();
    const uint64_t bytes = workspace_for(link, launch);
    {
      const std::scoped_lock lock(mutex_);
      largest_ = std::max(largest_, bytes);
    }
    attempt();
  }

  uint64_t largest() const { return largest_; }

 private:
  Context target_;
  std::mutex mutex_;
  uint64_t largest_ = 0;
};

const detail::Backend& first_backend(const Context& context) {
  return *detail::Access::state(context).links().front()->backend;
}

}  // namespace

std::vector<DeviceInfo> list_devices(const BackendEntry& backend) {
  return detail::devices_of(registry::load_plugin(backend).descriptor, backend.name);
}

std::optional<DeviceInfo> device_of(const Context& context) {
  return first_backend(context).device();
}

std::string to_string(const Precision& precision) {
  std::vector<std::string> parts;
  if (precision.flushes_denormals) parts.emplace_back("flushes denormals");
  if (precision.lacks_fp64) parts.emplace_back("no fp64");
  if (precision.product_bits != 0) {
    parts.push_back(fmt::format("products of {} bits", precision.product_bits));
  }
  return join(parts);
}

Precision precision_of(const Context& context) {
  return first_backend(context).extensions().precision;
}

Context host_context(const Context& context) {
  return detail::Access::make_context(detail::Access::state(context).on_host());
}

uint64_t largest_workspace(const Context& target, const std::function<void(const Context&)>& work) {
  const Planner planner;
  const auto observer = std::make_shared<WorkspaceObserver>(target);
  detail::Access::state(planner.context()).set_observer(observer);
  work(planner.context());
  return observer->largest();
}

}  // namespace ferrule
