#pragma once

#include <boost/test/unit_test.hpp>

#include "ferrule/conformance.hpp"
#include "ferrule/registry.hpp"
#include "support/backends.hpp"

namespace ferrule::test {

/// Runs the whole built-in suite on a test plugin.
inline void check_conforms(const std::string& plugin) {
  const TempDir failures;
  const conformance::Report report =
      conformance::run(Registry::load(), test_plugin(plugin), {.failures = failures.path()});
  BOOST_TEST(report.conforms(), conformance::table(report));
}

}  // namespace ferrule::test
