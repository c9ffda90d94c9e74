#pragma once

#include <fmt/core.h>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule {

// <cctype> follows the program's locale, and in Turkish `I` is not the capital of `i`.
constexpr char ascii_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}
constexpr char ascii_upper(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}
constexpr bool is_ascii_alphanumeric(char letter) {
  return ascii_lower(letter) != ascii_upper(letter) || (letter >= '0' && letter <= '9');
}
std::string ascii_lower(std::string_view text);

/// The pieces between separators, empty ones included.
std::vector<std::string> split_text(std::string_view text, char separator);

template <class Range = std::vector<std::string>>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  for (const auto& item : items) text += fmt::format("{}{}", separator, item);
  return text.erase(0, separator.size());
}

/// A table's lines, with its first `left_columns` aligned to the left and the others to the right.
/// A cell longer than `most_width` does not widen the other rows.
std::vector<std::string> align_columns(const std::vector<std::vector<std::string>>& rows,
                                       size_t left_columns, size_t most_width = SIZE_MAX);
/// In a terminal's columns.
size_t display_width(std::string_view text);

/// Decimal, whatever the locale, and with nothing left over.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// "1 layer", "2 layers"
std::string counted(uint64_t count, std::string_view noun);

}  // namespace ferrule
