#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/unicode.hpp"

namespace ferrule::tokenizer {

/// Takes the text out of `bytes`, with U+FFFD for what forms no character. Unless they are the
/// last, bytes at the end that may yet become a character stay behind.
std::string take_text(std::string& bytes, bool last);

// These take valid UTF-8.
/// The bytes in the character that starts at `offset`.
inline size_t character_size(std::string_view text, size_t offset) {
  return first_character(text.substr(offset)).size;
}
size_t leading_whitespace(std::string_view text);
size_t trailing_whitespace(std::string_view text);
bool starts_with_word_character(std::string_view text);
bool ends_with_word_character(std::string_view text);

/// Byte-level vocabularies spell each byte as one printable character.
std::string spell_bytes(std::string_view bytes);
/// Nothing if a character stands for no byte.
std::optional<std::string> unspell_bytes(std::string_view spelling);

}  // namespace ferrule::tokenizer
