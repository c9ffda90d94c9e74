#pragma once

#include <functional>

#pragma GCC visibility push(default)
namespace ferrule {

/// Lets long work on this thread be stopped, as by Ctrl-C. Within its scope, `check` is called
/// between ops and between the pieces of a file, so it must be cheap. It stops the work by
/// throwing.
class Interruptible {
 public:
  explicit Interruptible(std::function<void()> check);
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

  /// Calls the check of this thread's innermost scope, if there is one.
  static void poll();

 private:
  std::function<void()> check_;
  const Interruptible* outer_;
};

}  // namespace ferrule
#pragma GCC visibility pop
