#include "unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace ferrule::tokenizer {
namespace {

int32_t code_point_at(std::string_view text, size_t offset) {
  return first_character(text.substr(offset)).code_point;
}

/// Whether more bytes could make these a character. Each lead allows 0x80 or 0xBF to follow.
bool begins_character(std::string_view bytes) {
  return std::ranges::any_of(std::array{"\x80\x80\x80", "\xBF\xBF\xBF"}, [&](const char* rest) {
    return first_character(std::string(bytes) + rest).size > bytes.size();
  });
}

size_t start_of_character_before(std::string_view text, size_t offset) {
  do {
    --offset;
  } while ((text[offset] & 0xC0) == 0x80);
  return offset;
}

bool is_whitespace(int32_t code_point) {
  const utf8proc_category_t category = utf8proc_category(code_point);
  return (code_point >= '\t' && code_point <= '\r') || code_point == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

/// Letters, marks, digits and connectors.
bool is_word_character(int32_t code_point) {
  const utf8proc_category_t category = utf8proc_category(code_point);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC || code_point == 0x200C || code_point == 0x200D;
}

/// Printable bytes stand for themselves, and the others follow U+00FF in order.
struct ByteAlphabet {
  std::array<int16_t, 256> code_points{};
  std::array<int16_t, 512> bytes{};

  constexpr ByteAlphabet() {
    bytes.fill(-1);
    int16_t next = 256;
    for (int16_t byte = 0; byte < 256; ++byte) {
      const bool printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      code_points[byte] = printable ? byte : next++;
      bytes[code_points[byte]] = byte;
    }
  }
};
constexpr ByteAlphabet kAlphabet;

}  // namespace

std::string take_text(std::string& bytes, bool last) {
  std::string text;
  std::string_view rest = bytes;
  while (!rest.empty()) {
    auto [code_point, size] = first_character(rest);
    if (code_point < 0) {
      if (!last && begins_character(rest.substr(0, 4))) break;
      // As Unicode advises, one replacement stands for the longest start of a character.
      while (size < rest.size() && begins_character(rest.substr(0, size + 1))) ++size;
    }
    text += code_point < 0 ? "\uFFFD" : rest.substr(0, size);
    rest.remove_prefix(size);
  }
  bytes.erase(0, bytes.size() - rest.size());
  return text;
}

size_t leading_whitespace(std::string_view text) {
  size_t end = 0;
  while (end < text.size() && is_whitespace(code_point_at(text, end))) {
    end += character_size(text, end);
  }
  return end;
}

size_t trailing_whitespace(std::string_view text) {
  size_t begin = text.size();
  while (begin > 0) {
    const size_t previous = start_of_character_before(text, begin);
    if (!is_whitespace(code_point_at(text, previous))) break;
    begin = previous;
  }
  return text.size() - begin;
}

bool starts_with_word_character(std::string_view text) {
  return !text.empty() && is_word_character(code_point_at(text, 0));
}

bool ends_with_word_character(std::string_view text) {
  return !text.empty() &&
         is_word_character(code_point_at(text, start_of_character_before(text, text.size())));
}

std::string spell_bytes(std::string_view bytes) {
  std::string spelling;
  for (const char byte : bytes) {
    append_character(spelling, kAlphabet.code_points[static_cast<uint8_t>(byte)]);
  }
  return spelling;
}

std::optional<std::string> unspell_bytes(std::string_view spelling) {
  std::string bytes;
  for (size_t offset = 0; offset < spelling.size(); offset += character_size(spelling, offset)) {
    const auto code_point = static_cast<uint32_t>(code_point_at(spelling, offset));
    if (code_point >= kAlphabet.bytes.size() || kAlphabet.bytes[code_point] < 0) return {};
    bytes.push_back(static_cast<char>(kAlphabet.bytes[code_point]));
  }
  return bytes;
}

}  // namespace ferrule::tokenizer
