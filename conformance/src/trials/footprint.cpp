#include "trials/footprint.hpp"

#include <malloc.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support/sanitizer.hpp"

namespace ferrule::conformance::runner {

std::optional<Footprint> measure_footprint() {
  Footprint footprint;
  if (detail::kAddressSanitizer ||
      !(std::ifstream("/proc/self/statm") >> footprint.mapped >> footprint.resident)) {
    return std::nullopt;
  }
  footprint.mapped *= getpagesize();
  footprint.resident *= getpagesize();
  std::error_code ignored;
  footprint.files =
      std::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored), {});
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
  const struct mallinfo2 heap = mallinfo2();
  footprint.heap = static_cast<int64_t>(heap.uordblks + heap.hblkhd);
#endif
  return footprint;
}

}  // namespace ferrule::conformance::runner
