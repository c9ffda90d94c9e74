#pragma once

#include <deque>

#include "expectation.hpp"
#include "runner/descriptors.hpp"
#include "runner/operand.hpp"

namespace ferrule::conformance::runner {

/// What the harnesses of one process share.
struct Bench {
  const Context& reference;
  Trace& trace;
  std::array<Arena, kMaxOperands> arenas{};
  uint64_t kernel_calls = 0;
};

/// Calls a sample's slot through the raw ABI, with no staging and no fallback.
class Harness {
 public:
  Harness(Bench& bench, const Sample& sample);

  /// Asks the backend about the sample, and if it accepts, runs and checks it in each placement.
  Verdict check(const Instance& instance, std::span<const Placement> placements);

 private:
  /// How one call's memory is prepared.
  struct Pass {
    Placement placement;
    std::byte output_poison;
    std::byte workspace_poison;
  };
  struct Output : OutputLayout {
    size_t spanned_bytes = 0;
    /// Of each block, unless the output is contiguous.
    std::vector<size_t> offsets;
  };
  struct Answer {
    FerruleStatus status = FERRULE_OK;
    uint64_t workspace_bytes = 0;

    friend bool operator==(const Answer&, const Answer&) = default;
  };
  /// Each output's blocks, in row-major order.
  using Results = std::vector<Bytes>;
  struct Frame;

  Answer ask(const Frame& frame) const;
  Verdict check_support();
  Verdict check_placements(std::span<const Placement> placements);
  Verdict check_later_aliases(std::span<const Placement> placements);
  void place_operands(Frame& frame, const Pass& pass) const;
  Verdict call_kernel(Frame& frame);
  Verdict collect(const Frame& frame, Results& results) const;
  Verdict execute(const Pass& pass, Results& results);
  std::optional<std::string> mismatch(const Results& results);
  Verdict diagnose(const Pass& pass, const Results& results, const std::string& difference);

  Bench& bench_;
  const Sample& sample_;
  std::vector<Output> outputs_;
  /// Computed when a backend first accepts the sample.
  std::vector<Expectation> expected_;
  /// The latest results that were right; most passes give the same bytes again.
  Results accepted_;
  Precision precision_;
  const Instance* instance_ = nullptr;
  Answer answer_;
};

}  // namespace ferrule::conformance::runner
