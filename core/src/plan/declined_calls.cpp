#include <algorithm>

#include "device/decomposition.hpp"
#include "dispatch/offer.hpp"
#include "ferrule/device.hpp"
#include "ferrule/plan.hpp"

namespace ferrule {
namespace {

using detail::Launch;
using detail::Link;

class DeclineObserver final : public detail::LaunchObserver {
 public:
  explicit DeclineObserver(Context target) : target_(std::move(target)) {}

  void observe(const Launch& launch, const Attempt& attempt) override {
    // What a program puts in its host_context is no work for the target.
    if (!launch.context.holds_values()) note(launch);
    attempt();
  }

  std::vector<DeclinedCall> calls() {
    const std::scoped_lock lock(mutex_);
    // Equal counts keep the order of the run.
    std::vector<DeclinedCall> sorted;
    for (const DeclinedCall& call : calls_) {
      sorted.insert(
          std::ranges::upper_bound(sorted, call.count, std::greater(), &DeclinedCall::count), call);
    }
    return sorted;
  }

 private:
  void note(const Launch& launch) {
    detail::ContextState& target = detail::Access::state(target_);
    const std::vector<Link*>& links = target.candidates(launch.op.slot);
    const auto accepting =
        std::ranges::find_if(links, [&](Link* link) { return accepts(*link, launch); });
    if (accepting == links.begin()) return;
    // In host memory, the core writes a number itself.
    if (launch.op.slot == FERRULE_OP_FILL && launch.result == detail::TensorSpec{} &&
        target.home_memory()->is_host()) {
      return;
    }
    DeclinedCall call{.op = launch.op.name,
                      .backend = links.front()->backend->name(),
                      .output = {launch.result.shape, launch.result.dtype},
                      .count = 1,
                      .decomposed = accepting == links.end()
                                        ? launch.op.compose != nullptr
                                        : decomposes_on_device(target, launch)};
    for (const Tensor& input : launch.inputs) call.inputs.push_back({input.shape(), input.dtype()});
    if (!call.decomposed && accepting != links.end()) call.fallback = (*accepting)->backend->name();
    const bool is_last_resort = call.decomposed && accepting == links.end();
    add(std::move(call));
    // Its pieces may be declined in turn.
    if (is_last_resort) {
      launch.op.compose({launch.op, launch.inputs, launch.attrs, &launch.result, &launch.context},
                        launch.result);
    }
  }

  void add(DeclinedCall call) {
    const std::scoped_lock lock(mutex_);
    const auto same = std::ranges::find_if(calls_, [&](const DeclinedCall& other) {
      return other.op == call.op && other.inputs == call.inputs && other.output == call.output &&
             other.decomposed == call.decomposed && other.fallback == call.fallback;
    });
    if (same == calls_.end()) {
      calls_.push_back(std::move(call));
    } else {
      ++same->count;
    }
  }

  Context target_;
  std::mutex mutex_;
  std::vector<DeclinedCall> calls_;
};

}  // namespace

std::vector<DeclinedCall> declined_calls(const Context& target,
                                         const std::function<void(const Context&)>& work) {
  const Planner planner;
  const auto observer = std::make_shared<DeclineObserver>(target);
  detail::Access::state(planner.context()).set_observer(observer);
  work(planner.context());
  return observer->calls();
}

}  // namespace ferrule
