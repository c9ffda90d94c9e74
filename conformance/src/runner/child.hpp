#pragma once

#include <sys/types.h>

#include <functional>

#include "runner/trace.hpp"

namespace ferrule::conformance::runner {

/// What a child says after each piece of work.
struct Reply {
  Verdict verdict;
  uint64_t kernel_calls = 0;
  /// Set by the parent, when the verdict explains why the child is gone.
  bool ended = false;
};

/// A forked process that works through a list and replies as it goes. Its standard output goes to
/// standard error.
class Child {
 public:
  using Send = std::function<void(const Reply& reply)>;

  explicit Child(const std::function<void(Trace& trace, const Send& send)>& work);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// The next reply, or else the crash or the hang that came in its place. The time limit is for
  /// each call into the backend.
  Reply receive(double timeout_seconds);

 private:
  enum class Arrival : uint8_t { complete, closed, late };

  Arrival read(void* destination, size_t bytes, double timeout_seconds) const;
  int stop();

  Trace* trace_ = nullptr;
  int pipe_ = -1;
  pid_t process_ = -1;
};

}  // namespace ferrule::conformance::runner
