#pragma once

#include <string>

#include "ferrule/context.hpp"
#include "support/files.hpp"

namespace ferrule::test {

/// The path of a plugin that is built for tests alone.
inline std::string test_plugin(const std::string& name) {
  return build_dir() / "tests/plugins" / ("lib" + name + ".so");
}

/// An op's counts on one backend, which are zero if it never ran there.
inline OpStatistics statistics(const Context& context, const std::string& op,
                               const std::string& backend) {
  for (const OpStatistics& entry : context.op_statistics()) {
    if (entry.op == op && entry.backend == backend) return entry;
  }
  return {};
}

}  // namespace ferrule::test
