#pragma once

#include <sys/wait.h>

#include <boost/test/unit_test.hpp>
#include <cstdlib>

#include "ferrule/conformance.hpp"
#include "ferrule/registry.hpp"
#include "support/backends.hpp"

namespace ferrule::test {

inline std::string faulty(const std::string& fault) { return test_plugin("fault_" + fault); }

inline std::vector<conformance::Result> failures_of(const conformance::Report& report) {
  std::vector<conformance::Result> failed = report.results;
  std::erase_if(failed,
                [](const auto& result) { return result.status != conformance::Status::failed; });
  return failed;
}

/// Runs the suite with its saved cases in a temporary folder, whose name a shell would split.
struct SuiteRuns {
  TempDir folder;
  std::string failures = folder.path() / "it's failed";

  conformance::Report run(const std::string& backend, conformance::Options options) const {
    options.failures = failures;
    return conformance::run(Registry::load(), backend, options);
  }

  struct Outcome {
    int status;
    std::string output;
  };
  /// Runs a printed command as a person would: pasted into a shell.
  Outcome paste(const std::string& command) const {
    const std::string script =
        folder.write("pasted.sh", "PATH=\"" + (build_dir() / "bin").string() + ":$PATH\"\ncd \"" +
                                      folder.path().string() + "\"\nexec >output 2>&1\n" + command);
    // NOLINTNEXTLINE(bugprone-command-processor): the shell's reading is what is tested
    const int status = std::system(("sh \"" + script + "\"").c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(folder.path() / "output")};
  }
};

}  // namespace ferrule::test
