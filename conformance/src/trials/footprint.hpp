#pragma once

#include <cstdint>
#include <optional>

namespace ferrule::conformance::runner {

/// This process's memory, in bytes, and its open files.
struct Footprint {
  /// In malloc's live blocks.
  int64_t heap = 0;
  int64_t mapped = 0;
  int64_t resident = 0;
  int64_t files = 0;
};

/// Nothing where it cannot be seen, as under a sanitizer, which keeps freed memory.
std::optional<Footprint> measure_footprint();

}  // namespace ferrule::conformance::runner
