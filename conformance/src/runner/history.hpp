#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace ferrule::conformance::runner {

/// Runs these jobs in a new process, and says whether the last one fails.
using Replay = std::function<bool(const std::vector<size_t>& jobs)>;

/// What must run before a job for it to fail.
struct History {
  size_t first;
  /// Whether the jobs between the two must run as well.
  bool is_range;
};

/// For a job that passes alone, and that failed in a process which began with the job `start`.
/// Gives nothing if the jobs shortly before it do not suffice.
std::optional<History> find_history(size_t start, size_t failed, const Replay& fails);

}  // namespace ferrule::conformance::runner
