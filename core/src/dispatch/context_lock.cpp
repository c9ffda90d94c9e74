#include "dispatch/context_lock.hpp"

#include <memory>

namespace ferrule::detail {

void ContextLock::lock_again_or_wait() {
  if (owner_.load(std::memory_order_relaxed) == &thread_state) {
    ++extra_holds_;
    return;
  }
  // A waiter counts itself before it tries, and the owner lets go before it reads the count. So
  // either the waiter finds the lock free, or the owner finds the waiter.
  std::unique_lock lock(waiting_);
  ++waiters_;
  released_.wait(lock, [&] { return try_take(); });
  --waiters_;
}

void ContextLock::forget_waiters() {
  waiters_ = 0;
  std::construct_at(&waiting_);
  std::construct_at(&released_);
}

void ContextLock::wake_one() {
  const std::scoped_lock lock(waiting_);
  released_.notify_one();
}

}  // namespace ferrule::detail
