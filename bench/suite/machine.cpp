#include "suite/machine.hpp"

#include <algorithm>
#include <atomic>
#include <fstream>
#include <thread>
#include <vector>

#include "base/machine.hpp"
#include "suite/timer.hpp"

namespace ferrule::bench {

Limits measure_limits(int threads) {
  return {threads, measure_fma_peak(threads), measure_read_bandwidth(threads)};
}

size_t available_bytes() {
  size_t bytes = usable_memory();
  std::ifstream system("/proc/meminfo");
  for (std::string word; system >> word;) {
    if (size_t kibibytes = 0; word == "MemAvailable:" && system >> kibibytes) {
      bytes = std::min(bytes, kibibytes << 10);
    }
  }
  return bytes;
}

size_t uncached_bytes() {
  constexpr size_t kLeastBytes = size_t{512} << 20;
  constexpr size_t kTimesTheCache = 8;
  size_t cache_bytes = 0;
  std::ifstream level3("/sys/devices/system/cpu/cpu0/cache/index3/size");
  if (size_t kibibytes = 0; level3 >> kibibytes) cache_bytes = kibibytes << 10;
  return std::min(std::max(kLeastBytes, kTimesTheCache * cache_bytes), available_bytes() / 4);
}

double seconds_in_parallel(int threads, int64_t count, const std::function<void(int64_t)>& task) {
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    for (int64_t index = next++; index < count; index = next++) task(index);
  };
  const Stopwatch stopwatch;
  std::vector<std::jthread> others;
  for (int thread = 1; thread < threads; ++thread) others.emplace_back(work);
  work();
  others.clear();
  return stopwatch.seconds();
}

}  // namespace ferrule::bench
