// The checks that take more than one plain call.
#pragma once

#include "trials/staged_call.hpp"

namespace ferrule::conformance::runner {

/// What a device does with buffers of gigabytes.
struct LargeBuffers {
  /// The most that may be asked of it.
  uint64_t most_bytes = 0;
  /// It commits all of a buffer, which takes seconds. So the trials share `kept`.
  bool is_eager = false;
  std::shared_ptr<const Buffer> kept;
  uint64_t kept_bytes = 0;
};

/// What the trials of one backend share.
struct Lab {
  const Context& reference;
  Trace& trace;
  uint64_t seed;
  Instance& instance;
  /// The backend alone. Null where only the memory extension is tried.
  const Registry* registry = nullptr;
  /// A further context, on one thread, once a trial has needed it.
  std::unique_ptr<Instance> second;
  /// Once it is known.
  std::optional<LargeBuffers> large_buffers;
  bool has_leaked = false;
  uint64_t kernel_calls = 0;

  std::unique_ptr<Instance> create() const;
  StagedCall stage(const Sample& sample) const { return {reference, trace, instance, sample}; }
};

/// The whole built-in suite: each op's plain calls and the trials of its typical ones, and then the
/// cases that belong to no one op.
std::vector<Case> cases_and_trials();

/// How a contiguous call is laid end to end with copies of itself, to make one large call.
struct Tiling {
  /// A mask of the inputs that grow, along their first dimension. The others serve every copy.
  uint32_t inputs = UINT32_MAX;
  /// It is 1 for an output of one row.
  int output_dim = 0;
  /// For the largest operand, if that should have more than 2^24.
  int64_t elements = 0;
};

/// Nothing for most cases.
std::optional<Tiling> tiling_of(const Case& base);

// Each of these tries a case whose plain call is right.

/// Puts each operand in turn `reach` bytes into a buffer, and spreads it over as many.
Verdict try_distant_operands(Lab& lab, const Case& base, uint64_t reach);
Verdict try_many_elements(Lab& lab, const Case& base, const Tiling& tiling);
Verdict try_two_contexts(Lab& lab, const Case& base);
Verdict try_destroying_a_context(Lab& lab, const Case& base);
Verdict try_long_life(Lab& lab, const Case& base);
Verdict try_repeated_contexts(Lab& lab, const Case& base);
Verdict try_other_values(Lab& lab, const Case& base);
Verdict try_repeated_calls(Lab& lab, const Case& base);
Verdict try_queued_call(Lab& lab, const Case& base);
/// `bad` must be refused, though `good` follows it before any wait.
Verdict try_queued_refusal(Lab& lab, const Case& bad, const Case& good);

Verdict try_copies_at_offsets(Lab& lab);
Verdict try_reused_source(Lab& lab);
Verdict try_many_buffers(Lab& lab);
Verdict try_distant_copies(Lab& lab, uint64_t reach);
Verdict try_repeated_buffers(Lab& lab);
Verdict try_chain_of_calls(Lab& lab, int length);

Verdict try_language_model(Lab& lab, DType cache);
Verdict try_dense_training(Lab& lab);
Verdict try_convolutional_training(Lab& lab);

/// Room past the reach, for what is put there.
constexpr uint64_t kSlackBytes = uint64_t{1} << 23;

/// A device's buffer of `reach` bytes and the slack, of which little will be touched. Throws
/// NoDeviceMemory if there is none, or if taking it might exhaust the machine.
std::shared_ptr<const Buffer> sparse_buffer(Lab& lab, uint64_t reach);

}  // namespace ferrule::conformance::runner
