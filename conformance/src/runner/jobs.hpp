#pragma once

#include "sample.hpp"
#include "verdict.hpp"

namespace ferrule::conformance::runner {

/// A built-in case, or else a case file.
struct Job {
  Result result;
  std::optional<Case> builtin;
  std::string path;
  /// Set when the job is given up.
  std::optional<Verdict> foregone;
};

/// The cases that the options choose, in order. A choice that finds none is an InputError.
std::vector<Job> choose_jobs(const Options& options);

/// The command that runs the backend with these options.
std::string command_line(const std::string& backend, const Options& options);

}  // namespace ferrule::conformance::runner
