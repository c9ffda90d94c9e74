#include <fmt/core.h>

#include <ctime>

#include "base/text.hpp"
#include "trials/footprint.hpp"
#include "trials/trials.hpp"

namespace ferrule::conformance::runner {
namespace {

/// Longer than malloc's own caches, which count as live.
constexpr int64_t kFirstRound = 16;
/// Once one leak is certain, the others need less proof.
constexpr int64_t kGrowthAfterALeak = 8;
constexpr int64_t kMostLeakedBytes = int64_t{1} << 29;
constexpr int64_t kLeastBlockBytes = 8;
constexpr int64_t kLeastMappingBytes = 2048;
/// A context that starts a driver or a compiler takes longer than this allows, and what those keep
/// is no fault of the plugin's.
constexpr std::clock_t kMostContextTime = CLOCKS_PER_SEC / 200;

/// The steps in each.
struct Rounds {
  int64_t first = kFirstRound;
  int64_t last = 4096;
};

/// Repeats `step` in rounds that double. A cache or a pool stops growing at some point, so only
/// growth in every round is a leak.
Verdict watch_for_growth(Lab& lab, const char* unit, const std::function<void()>& step,
                         Rounds rounds = {}) {
  const auto after = [&](int64_t steps) {
    for (int64_t done = 0; done < steps; ++done) step();
    return measure_footprint();
  };
  const std::optional<Footprint> start = after(1);
  if (!start) return declined("this process's memory cannot be measured, as under a sanitizer");
  Footprint before = *start;
  for (int64_t steps = rounds.first;; steps *= 2) {
    const Footprint now = after(steps).value_or(before);
    const int64_t heap = (now.heap - before.heap) / steps;
    const int64_t mapped = (now.mapped - before.mapped) / steps;
    const int64_t files = (now.files - before.files) / steps;
    if (heap < kLeastBlockBytes && mapped < kLeastMappingBytes && files < 1) return {};
    before = now;
    const bool is_much = steps > rounds.first && now.mapped - start->mapped > kMostLeakedBytes;
    // A process may have only a thousand open files.
    const bool needs_less = lab.has_leaked || files >= 1;
    if (!is_much && steps < (needs_less ? kGrowthAfterALeak * rounds.first : rounds.last)) continue;
    lab.has_leaked = true;
    const std::string growth = files >= 1
                                   ? counted(files, "open file")
                                   : counted(heap >= kLeastBlockBytes ? heap : mapped, "byte");
    return failure("leak", fmt::format("the process grows by {} with each {}, still after {}",
                                       growth, unit, 2 * steps - rounds.first));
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

// A list that doubles, or a pool that is lost whenever it fills, grows too seldom for short rounds.
// The context is new, so that such a list is still short.
Verdict try_long_life(Lab& lab, const Case& base) {
  const std::unique_ptr<Instance> instance = lab.create();
  StagedCall call(lab.reference, lab.trace, *instance, base.make(lab.reference, lab.seed));
  if (!call.is_accepted()) return declined("the support query declined it");
  call.upload();
  const auto step = [&] {
    call.launch();
    instance->wait();
  };
  Verdict verdict = watch_for_growth(lab, "call", step, {.first = 1024, .last = 16384});
  if (verdict.failed()) verdict.message += "; " + describe(call.sample());
  return verdict;
}

Verdict try_repeated_contexts(Lab& lab, const Case& base) {
  const Sample sample = base.make(lab.reference, lab.seed);
  const auto live_one_life = [&] {
    const std::unique_ptr<Instance> instance = lab.create();
    {
      StagedCall call(lab.reference, lab.trace, *instance, sample);
      if (call.is_accepted()) {
        call.upload();
        call.launch();
        instance->wait();
      }
    }
    lab.trace.enter_backend("while a further context was destroyed");
  };
  bool is_quick = false;
  for (int turn = 0; turn < 3 && !is_quick; ++turn) {
    const std::clock_t start = std::clock();
    live_one_life();
    is_quick = std::clock() - start <= kMostContextTime;
  }
  if (!is_quick) return declined("a context takes too long to create for hundreds of them");
  return watch_for_growth(lab, "context", live_one_life, {.last = 256});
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
