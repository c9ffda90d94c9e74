#pragma once

#include <optional>

#include "ferrule/registry.hpp"
#include "suite/cases.hpp"
#include "suite/machine.hpp"
#include "suite/timer.hpp"

namespace ferrule::bench {

enum class Status { timed, declined, skipped, failed };

struct Result {
  Case work;
  Status status = Status::timed;
  /// Why it was not timed, or which other ops stood in for one that the backend lacks.
  std::string note;
  Timing timing;

  double flops_per_second() const { return work.flops / timing.seconds; }
  double bytes_per_second() const { return work.bytes / timing.seconds; }
  /// Of the limit that the case is bound by. Caches and integer arithmetic can take it above 1.
  double share(const Limits& limits) const;
};

struct Report {
  BackendInfo backend;
  /// Why there are no results, if there are none.
  std::string note;
  std::vector<Result> results;

  int64_t count(Status status) const;
  /// The time of a result over that of the case with a tenth of its work, if both were timed.
  std::optional<double> growth(const Result& result) const;
};

struct Options {
  /// 0: as the registry says.
  int threads = 0;
  /// How long each case is sampled.
  double seconds = 0.15;
  /// A case is skipped if smaller ones predict a longer call than this.
  double longest_call_seconds = 0.5;
  /// Called before each case.
  std::function<void(const Case& next, int64_t done)> progress;
};

/// Times the cases on that backend alone. One that cannot load is an InputError.
Report run(const Registry& registry, const std::string& backend, const std::vector<Case>& cases,
           const Options& options);

}  // namespace ferrule::bench
