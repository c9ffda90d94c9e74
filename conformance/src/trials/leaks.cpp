#include <fmt/core.h>

#include "trials/footprint.hpp"
#include "trials/trials.hpp"

namespace ferrule::conformance::runner {
namespace {

/// Longer than malloc's own caches, which count as live.
constexpr int64_t kFirstRound = 16;
constexpr int64_t kLastRound = 4096;
/// Once one leak is certain, the others need less proof.
constexpr int64_t kLastRoundAfterALeak = 128;
constexpr int64_t kMostLeakedBytes = int64_t{1} << 29;
constexpr int64_t kLeastBlockBytes = 8;
constexpr int64_t kLeastMappingBytes = 2048;

/// Repeats `step` in rounds that double. A cache or a pool stops growing at some point, so only
/// growth in every round is a leak.
Verdict watch_for_growth(Lab& lab, const char* unit, const std::function<void()>& step) {
  const auto after = [&](int64_t steps) {
    for (int64_t done = 0; done < steps; ++done) step();
    return measure_footprint();
  };
  const std::optional<Footprint> start = after(1);
  if (!start) return declined("this process's memory cannot be measured, as under a sanitizer");
  Footprint before = *start;
  for (int64_t steps = kFirstRound;; steps *= 2) {
    const Footprint now = after(steps).value_or(before);
    const int64_t heap = (now.heap - before.heap) / steps;
    const int64_t mapped = (now.mapped - before.mapped) / steps;
    if (heap < kLeastBlockBytes && mapped < kLeastMappingBytes) return {};
    before = now;
    const bool is_much = steps > kFirstRound && now.mapped - start->mapped > kMostLeakedBytes;
    if (!is_much && steps < (lab.has_leaked ? kLastRoundAfterALeak : kLastRound)) continue;
    lab.has_leaked = true;
    return failure("leak", fmt::format("the process grows by {} bytes with each {}, still after {}",
                                       heap >= kLeastBlockBytes ? heap : mapped, unit,
                                       2 * steps - kFirstRound));
  }
}

}  // namespace

Verdict try_repeated_calls(Lab& lab, const Case& base) {
  StagedCall call = lab.stage(base.make(lab.reference, lab.seed));
  if (!call.is_accepted()) return declined("the support query declined it");
  // The copies are not repeated, so that a leak in them is not laid to every op.
  call.upload();
  return watch_for_growth(lab, "call", [&] {
    if (call.sample().refused) {
      call.try_launch();
      lab.instance.synchronize(&call.descriptors().error);
    } else {
      call.launch();
      lab.instance.wait();
    }
  });
}

Verdict try_repeated_buffers(Lab& lab) {
  for (const size_t size : {4, 5'000, 1 << 20}) {
    Bytes bytes(size);
    int64_t cycles = 0;
    try {
      Verdict verdict = watch_for_growth(lab, "buffer", [&] {
        lab.trace.enter_backend("while a buffer was allocated, copied and released");
        Buffer buffer(lab.instance, size);
        lab.instance.write(buffer.get(), 0, bytes);
        lab.instance.read(buffer.get(), 0, bytes);
        buffer.release();
        lab.instance.wait();
        ++cycles;
      });
      if (verdict.status == Status::passed) continue;
      if (!verdict.failed()) return verdict;
      return failure("leak", fmt::format("{}; each has {} bytes, and is allocated, written, read "
                                         "and released",
                                         verdict.message, size));
    } catch (const NoDeviceMemory& error) {
      if (cycles == 0) throw;
      return failure("leak", fmt::format("after {} buffers of {} bytes were released, {}", cycles,
                                         size, error.what()));
    }
  }
  return {};
}

}  // namespace ferrule::conformance::runner
