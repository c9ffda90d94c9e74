#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

namespace ferrule::bench {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

struct Timing {
  /// Of one call: the median of the samples.
  double seconds = 0;
  int64_t calls = 0;
};

/// After one call to warm up, takes samples for about `seconds`, and at least one. A sample is as
/// many calls as take a millisecond, and then `synchronize`, which waits for queued work.
Timing time_calls(const std::function<void()>& call, const std::function<void()>& synchronize,
                  double seconds);

}  // namespace ferrule::bench
