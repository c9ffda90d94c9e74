#pragma once

#include <string>

namespace ferrule::conformance {

/// The text as one word of a POSIX shell, quoted only if it needs to be.
inline std::string shell_word(const std::string& text) {
  constexpr const char* kUnquoted =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,=";
  if (!text.empty() && text.find_first_not_of(kUnquoted) == std::string::npos) return text;
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace ferrule::conformance
