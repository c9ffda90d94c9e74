#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ferrule {

struct Character {
  /// -1, with a size of 1, for a byte that starts no whole UTF-8 character.
  int32_t code_point;
  size_t size;
};
/// `bytes` must not be empty.
Character first_character(std::string_view bytes);
/// What is no character becomes a byte that UTF-8 never has.
void append_character(std::string& text, int32_t code_point);

/// The offset of the first byte that starts no whole character.
std::optional<size_t> find_invalid_utf8(std::string_view bytes);
inline bool is_utf8(std::string_view bytes) { return !find_invalid_utf8(bytes); }

/// With accents in one form, whichever system wrote them. More than 1,000 in a row are refused.
std::string to_nfc(std::string_view text);
/// In one letter case and width, for comparing.
std::string fold_case(std::string_view text);

}  // namespace ferrule
