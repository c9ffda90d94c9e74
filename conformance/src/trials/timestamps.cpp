// The device's clock, against the host's. The margins are wide, since either may be kept waiting.
#include <fmt/core.h>

#include "base/machine.hpp"
#include "samples/generator.hpp"
#include "trials/extensions.hpp"

namespace ferrule::conformance::runner {
namespace {

bool has_timestamps(const Lab& lab) { return lab.instance.extensions().timestamps.mark != nullptr; }

/// A call that takes a device much longer than it takes the host to queue it.
std::unique_ptr<StagedCall> long_call(Lab& lab) {
  constexpr int64_t kSide = 128;
  Generator generator(lab.reference, DType::f32, "timed", lab.seed);
  for (const uint32_t slot : {FERRULE_OP_MATMUL, FERRULE_OP_LINEAR, FERRULE_OP_ADD}) {
    auto call = std::make_unique<StagedCall>(
        lab.reference, lab.trace, lab.instance,
        Sample{.op = &detail::slot_definition(slot),
               .inputs = {generator.random({kSide, kSide}), generator.random({kSide, kSide})},
               .result = {{kSide, kSide}, DType::f32}});
    if (call->is_accepted()) return call;
  }
  return nullptr;
}

}  // namespace

Verdict try_marks(Lab& lab) {
  if (!has_timestamps(lab)) return declined(kNoExtension);
  const uint32_t capacity = std::min(lab.instance.extensions().timestamps.capacity, 1U << 16);
  for (const uint32_t count : {1U, capacity, 2U, capacity}) {
    lab.trace.enter_backend("while its clock was read");
    for (uint32_t index = 0; index < count; ++index) lab.instance.mark();
    const std::vector<uint64_t> times = lab.instance.read_marks(count);
    if (std::ranges::count(times, UINT64_MAX) != 0) {
      return failure("timestamps", fmt::format("read left some of {} marks unwritten", count));
    }
    if (const auto fall = std::ranges::is_sorted_until(times); fall != times.end()) {
      return failure("timestamps", fmt::format("mark {} of {} is {}, and the one before it {}",
                                               fall - times.begin(), count, *fall, *(fall - 1)));
    }
  }
  return {};
}

Verdict try_timed_calls(Lab& lab) {
  if (!has_timestamps(lab)) return declined(kNoExtension);
  constexpr double kLongEnough = 0.02;
  constexpr double kLeastShare = 0.02;
  constexpr int kMostCalls = 1 << 14;
  constexpr int kAttempts = 5;
  const std::unique_ptr<StagedCall> call = long_call(lab);
  if (!call) return declined("the backend has none of the ops that would be timed");
  call->run();  // The first may have to be compiled.
  std::string last;
  for (int calls = 1, attempts = 0; attempts < kAttempts;) {
    const Stopwatch stopwatch;
    lab.instance.mark();
    for (int turn = 0; turn < calls; ++turn) call->launch();
    lab.instance.mark();
    const std::vector<uint64_t> times = lab.instance.read_marks(2);
    lab.instance.wait();
    const double host = stopwatch.seconds();
    lab.kernel_calls += calls;
    if (host < kLongEnough && calls < kMostCalls) {
      calls *= 2;
      continue;
    }
    const double device = 1e-9 * static_cast<double>(times[1] - times[0]);
    if (device >= kLeastShare * host && device <= 1.25 * host) return {};
    last = fmt::format("{} calls took {:.3g} s by the marks around them, and {:.3g} s for the host",
                       calls, device, host);
    ++attempts;
  }
  return failure("timestamps", last + "; a mark is in nanoseconds, and waits for earlier calls");
}

}  // namespace ferrule::conformance::runner
