#include "language/model_text.hpp"

#include <unistd.h>

#include <cstdio>

#include "base/refuse.hpp"

namespace ferrule::cli {
namespace {

/// Keeps line breaks and tabs, and escapes the other control characters.
std::string for_terminal(std::string_view text) {
  std::string shown;
  for (size_t end = 0; (end = text.find_first_of("\n\t")) != text.npos;) {
    shown += printable(text.substr(0, end)) + text[end];
    text.remove_prefix(end + 1);
  }
  return shown + printable(text);
}

}  // namespace

void print_model_text(std::string_view text) {
  const std::string shown = isatty(STDOUT_FILENO) != 0 ? for_terminal(text) : std::string(text);
  if (std::fwrite(shown.data(), 1, shown.size(), stdout) != shown.size() ||
      std::fflush(stdout) != 0) {
    throw Error("cannot write the results to standard output");
  }
}

}  // namespace ferrule::cli
