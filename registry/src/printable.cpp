#include "registry/printable.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace ferrule::registry {
namespace {

bool is_printable(char32_t code) {
  const auto within = [code](char32_t first, char32_t last) {
    return code >= first && code <= last;
  };
  const bool is_control = code < ' ' || within(0x7F, 0x9F);
  const bool breaks_or_reorders = within(0x2028, 0x202E) || within(0x2066, 0x2069);
  const bool is_no_character = within(0xD800, 0xDFFF) || within(0xFFFE, 0xFFFF) || code > 0x10FFFF;
  return !is_control && !breaks_or_reorders && !is_no_character;
}

/// The bytes of the first character, or 0 if it is not printable or not UTF-8.
size_t printable_length(std::string_view text) {
  // By length. An overlong form could spell any other character.
  constexpr std::array<char32_t, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return is_printable(lead) ? 1 : 0;
  if (length == 1 || length >= kSmallest.size() || length > text.size()) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const uint8_t byte : text.substr(1, length - 1)) {
    if (std::countl_one(byte) != 1) return 0;
    code = code << 6 | (byte & 0x3FU);
  }
  return code >= kSmallest[length] && is_printable(code) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length == 0) {
      const auto byte = static_cast<uint8_t>(text[0]);
      result += {'\\', 'x', kHexDigits[byte / 16], kHexDigits[byte % 16]};
    }
    result += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

}  // namespace ferrule::registry
