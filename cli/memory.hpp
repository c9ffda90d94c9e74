#pragma once

#include <cstdint>
#include <string_view>

namespace ferrule::cli {

/// Linux grants more memory than it has, and later kills the process without a word. So `user`,
/// such as "this run", is an Error if its bytes exceed the machine's or the container's.
void check_fits_memory(std::string_view user, uint64_t bytes, std::string_view advice);

/// Lets go of the pages of code that loading and parsing touched; those in use come back. They are
/// megabytes, more or fewer by the state of the page cache, and budgets would have to cover them.
void release_start_up_code();

}  // namespace ferrule::cli
