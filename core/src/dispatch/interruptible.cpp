#include "ferrule/interruptible.hpp"

#include "dispatch/thread_state.hpp"

namespace ferrule {

Interruptible::Interruptible(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(detail::thread_state.interruptible, this)) {}

Interruptible::~Interruptible() { detail::thread_state.interruptible = outer_; }

void Interruptible::poll() {
  const Interruptible* scope = detail::thread_state.interruptible;
  if (scope != nullptr && scope->check_) scope->check_();
}

}  // namespace ferrule
