#pragma once

#include <functional>

namespace ferrule::detail {

/// A forked child has only the thread that forked. So a fork waits for each guarded lock, which no
/// thread that the child lacks can then hold.
class ForkGuard {
 public:
  /// The order in which threads take the locks.
  enum class Rank { context, memory };
  struct Hooks {
    std::function<void()> lock;
    std::function<void()> unlock;
    /// Runs in the child alone, before `unlock`.
    std::function<void()> forget_threads = [] {};
  };

  ForkGuard(Rank rank, Hooks hooks);
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;

 private:
  Hooks hooks_;
  Rank rank_;
};

}  // namespace ferrule::detail
