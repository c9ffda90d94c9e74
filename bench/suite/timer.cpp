#include "suite/timer.hpp"

#include <algorithm>
#include <vector>

namespace ferrule::bench {

constexpr double kSampleSeconds = 1e-3;

Timing time_calls(const std::function<void()>& call, const std::function<void()>& synchronize,
                  double seconds) {
  const auto sample = [&](int64_t calls) {
    const Stopwatch stopwatch;
    for (int64_t index = 0; index < calls; ++index) call();
    synchronize();
    return stopwatch.seconds();
  };
  sample(1);

  std::vector<double> samples;
  int64_t calls_per_sample = 1;
  int64_t calls = 0;
  for (const Stopwatch stopwatch; samples.empty() || stopwatch.seconds() < seconds;) {
    const double taken = sample(calls_per_sample);
    if (taken < kSampleSeconds) {
      calls_per_sample *= 2;
    } else {
      samples.push_back(taken / static_cast<double>(calls_per_sample));
      calls += calls_per_sample;
    }
  }
  std::ranges::sort(samples);
  return {(samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2, calls};
}

}  // namespace ferrule::bench
