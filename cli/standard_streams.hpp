#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string>
#include <utility>

namespace ferrule::cli {

/// Fills the descriptors of any standard streams that the caller closed. The next file to be opened
/// would otherwise take one, and be printed into.
void reserve_standard_streams();

/// stdout or stderr, if that is the file at `path`, and otherwise null.
std::FILE* standard_stream_at(const std::string& path);

/// Prints a note or progress on standard error. If that fails, the run goes on without it.
template <class... Arguments>
void tell(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  std::fputs(fmt::format(format, std::forward<Arguments>(arguments)...).c_str(), stderr);
}

/// Shows a note of the library's on standard error.
void tell_note(const std::string& note);

}  // namespace ferrule::cli
