#pragma once

#include "training/options.hpp"

// The memory of a run that is in no tensor, so that a rehearsal does not see it.
namespace ferrule::tinyfoa {

/// As measured for the command line, with room to spare. Using a constant where it suffices gives
/// every run of a command the same plan.
inline constexpr size_t kUsualProgramBytes = size_t{11} << 20;

/// Code, libraries and heap, as measured now. A plan allows for the usual bytes at least.
size_t program_bytes();
/// The copies of the names of classes and columns, most of them made while a file is written.
size_t name_bytes(const Schema& schema);
/// The largest workspace that the `highway` backend asks for, which it keeps from then on, and
/// its threads' stacks.
size_t workspace_bytes(const Blueprint& blueprint, const TrainingPlan& plan, int64_t threads);

}  // namespace ferrule::tinyfoa
