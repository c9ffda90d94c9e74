#pragma once

#include <cstdint>
#include <string_view>

namespace ferrule::cli {

/// Linux grants more memory than it has, and later kills the process without a word. So `user`,
/// such as "this run", is an Error if its bytes exceed the machine's or the container's.
void check_fits_memory(std::string_view user, uint64_t bytes, std::string_view advice);

}  // namespace ferrule::cli
