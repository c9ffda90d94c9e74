#include "registry/spelling.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstdint>
#include <numeric>
#include <utility>

namespace ferrule::registry {
namespace {

constexpr size_t kMostNamesListed = 10;

int fold_case(char letter) { return std::tolower(static_cast<unsigned char>(letter)); }

// Levenshtein's, ignoring case.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (fold_case(letter) == fold_case(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

uint8_t byte_at(std::string_view text, size_t index) {
  return index < text.size() ? static_cast<uint8_t>(text[index]) : 0;
}

/// The bytes of the first character, or 0 if it is a control character or is not UTF-8.
size_t printable_length(std::string_view text) {
  const uint8_t lead = byte_at(text, 0);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  // U+0080 to U+009F are controls, and an overlong form could spell any other.
  const uint8_t second = byte_at(text, 1);
  if ((lead == 0xC2 || lead == 0xE0) && second < 0xA0) return 0;
  if (lead == 0xF0 && second < 0x90) return 0;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  for (size_t index = 1; index < length; ++index) {
    if (std::countl_one(byte_at(text, index)) != 1) return 0;
  }
  return length;
}

std::string escaped(std::string_view text) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length == 0) {
      result += {'\\', 'x', kHexDigits[byte_at(text, 0) / 16], kHexDigits[byte_at(text, 0) % 16]};
    }
    result += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

}  // namespace

std::string in_quotes(std::string_view text) { return '"' + escaped(text) + '"'; }

std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid) {
  std::string message = "unknown " + std::string(kind) + " " + in_quotes(name);
  if (valid.empty()) return message;
  const auto nearest = std::ranges::min_element(
      valid, {}, [&](const std::string& candidate) { return edit_distance(name, candidate); });
  message += "; did you mean " + in_quotes(*nearest) + "?";
  if (valid.size() > kMostNamesListed) return message;
  const char* separator = " (valid: ";
  for (const std::string& candidate : valid) {
    message += std::exchange(separator, ", ") + escaped(candidate);
  }
  return message + ")";
}

}  // namespace ferrule::registry
