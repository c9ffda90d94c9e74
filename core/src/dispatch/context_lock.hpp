#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "dispatch/thread_state.hpp"

namespace ferrule::detail {

/// A recursive mutex that is cheap while no other thread wants it. The system's takes more
/// instructions than a small op's kernel.
class ContextLock {
 public:
  void lock() {
    if (!try_take()) lock_again_or_wait();
  }

  void unlock() {
    if (extra_holds_ != 0) {
      --extra_holds_;
      return;
    }
    owner_.store(nullptr);
    if (waiters_.load() != 0) wake_one();
  }

  /// For a forked child, which lacks the threads that were waiting.
  void forget_waiters();

 private:
  bool try_take() {
    const ThreadState* nobody = nullptr;
    return owner_.compare_exchange_strong(nobody, &thread_state);
  }
  void lock_again_or_wait();
  void wake_one();

  std::atomic<const ThreadState*> owner_{nullptr};
  uint32_t extra_holds_ = 0;
  std::atomic<uint32_t> waiters_{0};
  std::mutex waiting_;
  std::condition_variable released_;
};

}  // namespace ferrule::detail
