#pragma once

#include <map>

#include "device/meter.h"
#include "faults/faulty.hpp"
#include "support/errors.hpp"

namespace ferrule::test {

using GpuOptions = std::map<std::string, std::string>;

inline GpuOptions operator+(GpuOptions options, GpuOptions more) {
  more.merge(options);
  return more;
}

/// The mock GPU, registered as "gpu" at the head of the installed chain.
struct MockGpu : SuiteRuns {
  static Registry registry_with(const GpuOptions& options) {
    Registry registry = Registry::load();
    registry.backends.push_back(
        {.name = "gpu", .candidates = {test_plugin("mock_gpu")}, .options = options});
    registry.chain.insert(registry.chain.begin(), "gpu");
    return registry;
  }

  Context open(GpuOptions options = {}, ContextOptions settings = {}) {
    options["meter"] = std::to_string(reinterpret_cast<uintptr_t>(&meter));
    settings.threads = 1;
    return Context::from_registry(registry_with(options), settings);
  }

  conformance::Report examine(const GpuOptions& options, conformance::Options suite) const {
    suite.failures = failures;
    return conformance::run(registry_with(options), "gpu", suite);
  }

  void check_conforms(const GpuOptions& options, const conformance::Options& suite) const {
    const conformance::Report report = examine(options, suite);
    BOOST_TEST(report.conforms(), conformance::table(report));
  }

  /// Each of the globs must have a case that fails this check.
  void check_caught(const GpuOptions& options, const std::vector<std::string>& globs,
                    const std::string& check) const {
    for (const std::string& glob : globs) {
      const conformance::Report report = examine(options, {.only = glob});
      const auto failed = failures_of(report);
      BOOST_TEST((!failed.empty() && failed[0].check == check),
                 glob << " with " << check << ": " << conformance::table(report));
    }
  }

  /// What the device counts while `work` runs.
  template <class Work>
  Meter cost_of(const Work& work) {
    meter = {.held_bytes = meter.held_bytes};
    work();
    return meter;
  }

  void teardown() const { BOOST_TEST(meter.held_bytes == 0U); }

  Meter meter{};
};

inline std::string language_fixture(const std::string& name) {
  return source_dir() / "tests/language/fixtures" / name;
}

}  // namespace ferrule::test
