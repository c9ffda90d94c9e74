// The checks that take more than one plain call.
#pragma once

#include "trials/staged_call.hpp"

namespace ferrule::conformance::runner {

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
  /// The most that may be asked of the device, once that is known.
  std::optional<uint64_t> largest_safe_buffer;
  bool has_leaked = false;
  uint64_t kernel_calls = 0;

  std::unique_ptr<Instance> create() const;
  StagedCall stage(const Sample& sample) const { return {reference, trace, instance, sample}; }
};

/// The whole built-in suite: each op's plain calls and the trials of its typical ones, and then the
/// cases that belong to no one op.
std::vector<Case> cases_and_trials();

// Each of these tries a case whose plain call is right.

/// Puts each operand in turn `reach` bytes into a buffer, and spreads it over as many.
Verdict try_distant_operands(Lab& lab, const Case& base, uint64_t reach);
Verdict try_two_contexts(Lab& lab, const Case& base);
Verdict try_destroying_a_context(Lab& lab, const Case& base);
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

/// A device's buffer of gigabytes, of which little will be touched. Throws NoDeviceMemory if there
/// is none, or if taking it might exhaust the machine.
Buffer sparse_buffer(Lab& lab, uint64_t bytes);

}  // namespace ferrule::conformance::runner
