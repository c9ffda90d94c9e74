#pragma once

#include <cstdint>
#include <functional>

#include "base/machine.hpp"

namespace ferrule::bench {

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
