#pragma once

#include <string>
#include <string_view>

// <cctype> follows the program's locale, and in Turkish `I` is not the capital of `i`.
namespace ferrule::registry {

constexpr char ascii_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = ascii_lower(letter);
  return lower;
}

constexpr char ascii_upper(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

constexpr bool is_ascii_alphanumeric(char letter) {
  return ascii_lower(letter) != ascii_upper(letter) || (letter >= '0' && letter <= '9');
}

}  // namespace ferrule::registry
