#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ferrule/context.hpp"
#include "ferrule/registry.hpp"

#pragma GCC visibility push(default)
namespace ferrule::conformance {

enum class Status { passed, failed, declined };

struct Result {
  /// Such as "clamp/f16/tail_17", or a case file's path below its folder.
  std::string name;
  std::string op;
  std::string dtype;
  Status status = Status::passed;
  /// For a failure: the check that failed, such as "values" or "crash".
  std::string check;
  /// Why it failed or was declined.
  std::string message;
  /// For a failure: the saved case, and the command that repeats it.
  std::string case_file;
  std::string command;
  /// For a failure of one op: its operands' dtypes, shapes and strides, and its attributes.
  std::string call;
};

struct Report {
  std::string backend;
  std::string library;
  std::vector<Result> results;
  /// The kernel calls that the backend made.
  uint64_t kernel_calls = 0;
  double seconds = 0;
  /// The departures from f32 that the backend declares, and that its bounds allow for.
  std::string precision;

  int64_t count(Status status) const;
  /// Nothing failed, and the backend ran at least one case.
  bool conforms() const;
};

struct Options {
  /// A folder of case files to run in place of the built-in suite.
  std::string cases;
  /// Globs between commas, one of which a case's name or op must match. A glob that matches no case
  /// is an InputError.
  std::string only;
  uint64_t seed = 0;
  /// Where failed cases are saved.
  std::string failures = "ferrule-failures";
  /// A case that takes longer has hung.
  double timeout_seconds = 20;
  /// The registry file to name in the commands that repeat failures.
  std::string config;
  std::function<void(const Result& result, int64_t done, int64_t total)> on_progress;
  /// The names of the first and the last case to run, among those that `only` chooses.
  std::string from;
  std::string through;
};

/// Runs one backend alone, by its registered name or its library's path. Cases run in child
/// processes, so a crash or a hang fails that case alone. A backend that cannot run on this
/// machine is an UnavailableError.
Report run(const Registry& registry, const std::string& backend, const Options& options = {});

/// Counts by op and dtype, and then each failure.
std::string table(const Report& report);
std::string junit(const std::vector<Report>& reports);

/// A call's result differs from the reference backend's.
class Divergence : public Error {
 public:
  using Error::Error;
};

/// From now on, checks each of the context's calls against the reference backend. The first
/// that differs is saved in the `failures` folder as a case file, and throws Divergence. A backend
/// with its own memory first has its copies and its queue tried, which may throw that too.
void verify(const Context& context, const std::string& failures = "ferrule-failures");

}  // namespace ferrule::conformance
#pragma GCC visibility pop
