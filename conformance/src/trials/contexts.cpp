// State that calls or contexts must not share.
#include <ctime>
#include <future>

#include "trials/trials.hpp"

namespace ferrule::conformance::runner {
namespace {

// A race goes on until enough calls have overlapped. That takes longer on a busy machine, so the
// effort is counted in a thread's own time, and has a limit.
constexpr int kEnoughOverlaps = 12;
constexpr double kLeastRaceSeconds = 0.002;
constexpr double kMostRaceSeconds = 0.015;
constexpr int kMostRaceCalls = 2000;

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

class Race {
 public:
  /// Each of the two threads calls this.
  std::optional<std::string> run(StagedCall& call, const Instance& instance) {
    try {
      std::optional<std::string> difference = repeat(call, instance);
      is_over_ = true;
      return difference;
    } catch (const Error& error) {
      is_over_ = true;
      return error.what();
    }
  }

 private:
  std::optional<std::string> repeat(StagedCall& call, const Instance& instance) {
    ++arrived_;
    while (arrived_ < 2) std::this_thread::yield();
    const double start = thread_seconds();
    for (int calls = 0; calls < kMostRaceCalls && !is_over_; ++calls) {
      call.upload();
      const uint64_t mine = ++events_;
      // A device's table of buffers may be what the contexts share.
      const Buffer unused(instance, instance.is_host() ? 0 : 256);
      call.launch();
      instance.wait();
      if (++events_ != mine + 1) ++overlaps_;
      if (auto difference = call.mismatch()) return difference;
      const double limit = overlaps_ >= kEnoughOverlaps ? kLeastRaceSeconds : kMostRaceSeconds;
      if (overlaps_ != 0 && thread_seconds() - start > limit) break;
    }
    return std::nullopt;
  }

  std::atomic<int> arrived_ = 0;
  /// The starts and ends of calls.
  std::atomic<uint64_t> events_ = 0;
  std::atomic<int> overlaps_ = 0;
  std::atomic<bool> is_over_ = false;
};

}  // namespace

Verdict try_two_contexts(Lab& lab, const Case& base) {
  if (!lab.second) lab.second = lab.create();
  StagedCall first = lab.stage(base.make(lab.reference, lab.seed));
  StagedCall second(lab.reference, lab.trace, *lab.second, base.make(lab.reference, lab.seed + 1));
  if (!first.is_accepted() || !second.is_accepted()) {
    return declined("the support query declined it");
  }
  for (StagedCall* call : {&second, &first}) {
    if (const auto difference = call->run()) {
      return failure("contexts", *difference + ", when two contexts took turns with other values");
    }
  }
  for (const StagedCall* call : {&first, &second}) call->upload();
  for (const StagedCall* call : {&first, &second}) call->launch();
  for (StagedCall* call : {&first, &second}) {
    if (const auto difference = call->mismatch()) {
      return failure("contexts", *difference + ", when two contexts each had a call to finish");
    }
  }
  if (lab.second->lent_its_workers()) {
    return failure("contexts", "a kernel called the parallel_for of another context's host");
  }
  Race race;
  auto other = std::async(std::launch::async, [&] { return race.run(second, *lab.second); });
  const std::optional<std::string> ours = race.run(first, lab.instance);
  const std::optional<std::string> theirs = other.get();
  if (!ours && !theirs) return {};
  return failure("contexts", "right alone, but not while another thread used another context: " +
                                 ours.value_or(theirs.value_or("")));
}

Verdict try_destroying_a_context(Lab& lab, const Case& base) {
  StagedCall call = lab.stage(base.make(lab.reference, lab.seed));
  if (!call.is_accepted()) return declined("the support query declined it");
  std::unique_ptr<Instance> other = lab.create();
  lab.trace.enter_backend("while a further context was destroyed");
  other.reset();
  ++lab.kernel_calls;
  std::optional<std::string> difference;
  try {
    difference = call.run();
  } catch (const Error& error) {
    difference = error.what();
  }
  if (!difference) return {};
  return failure("contexts", base.name + " was right until another context was created and " +
                                 "destroyed: " + *difference + "; " + describe(call.sample()));
}

Verdict try_other_values(Lab& lab, const Case& base) {
  StagedCall call = lab.stage(base.make(lab.reference, lab.seed));
  if (!call.is_accepted()) return declined("the support query declined it");
  for (uint64_t turn = 0; turn < 3; ++turn) {
    if (turn != 0) call.replace_values(base.make(lab.reference, lab.seed + turn));
    if (const auto difference = call.run()) {
      return failure("stale-state", *difference + ", when the call came again with other values");
    }
  }
  return {};
}

}  // namespace ferrule::conformance::runner
