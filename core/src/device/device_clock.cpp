#include "device/device_clock.hpp"

#include <utility>

#include "device/backend_memory.hpp"

namespace ferrule::detail {

void DeviceClock::start() {
  constexpr size_t kMostUnreadMarks = 1 << 16;
  const size_t capacity = backend_.extensions().timestamps.capacity;
  if (marks_.size() + 2 > std::min(capacity, kMostUnreadMarks)) collect();
  mark(kStart);
}

void DeviceClock::stop(uint32_t op) { mark(static_cast<int>(op)); }

void DeviceClock::mark(int op) {
  ErrorBuffer error;
  const FerruleStatus status =
      backend_.extensions().timestamps.mark(backend_.context(), error.get());
  if (status != FERRULE_OK)
    error.raise(status, "timestamp", backend_.name(), device_remedy(status));
  marks_.push_back(op);
}

void DeviceClock::collect() {
  if (marks_.empty()) return;
  const std::vector<int> marks = std::exchange(marks_, {});
  std::vector<uint64_t> times(marks.size());
  ErrorBuffer error;
  const FerruleStatus status = backend_.extensions().timestamps.read(
      backend_.context(), times.data(), static_cast<uint32_t>(times.size()), error.get());
  if (status != FERRULE_OK)
    error.raise(status, "timestamp", backend_.name(), device_remedy(status));
  for (size_t index = 1; index < marks.size(); ++index) {
    if (marks[index] == kStart || times[index] < times[index - 1]) continue;
    seconds_[marks[index]] += 1e-9 * static_cast<double>(times[index] - times[index - 1]);
  }
}

double DeviceClock::seconds_in(uint32_t op) {
  collect();
  return seconds_[op];
}

}  // namespace ferrule::detail
