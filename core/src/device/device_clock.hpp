#pragma once

#include <array>
#include <vector>

#include "dispatch/backend.hpp"

namespace ferrule::detail {

/// Times a backend's calls by its timestamps extension. The context's lock guards it.
class DeviceClock {
 public:
  explicit DeviceClock(const Backend& backend) : backend_(backend) {}

  /// Around one call. They wait only when the device has no room for more marks.
  void start();
  void stop(uint32_t op);
  /// Waits for the calls that have been timed so far, and adds them up.
  void collect();
  double seconds_in(uint32_t op);

 private:
  static constexpr int kStart = -1;

  void mark(int op);

  const Backend& backend_;
  /// For each unread mark, the op that it ends, or kStart.
  std::vector<int> marks_;
  std::array<double, FERRULE_OP_COUNT> seconds_{};
};

}  // namespace ferrule::detail
