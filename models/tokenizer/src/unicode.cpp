#include "unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <list>
#include <span>
#include <vector>

namespace ferrule::tokenizer {
namespace {

struct Sequence {
  /// The bytes of a character, or of the longest start of one, and at least 1.
  size_t size;
  enum { kWhole, kCutShort, kInvalid } state;
};

// utf8proc does not tell a character that is cut short from one that is wrong.
Sequence first_sequence(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return {1, Sequence::kWhole};
  if (lead < 0xC2 || lead > 0xF4) return {1, Sequence::kInvalid};
  const size_t size = character_size(bytes, 0);
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  uint8_t lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  uint8_t highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (size_t index = 1; index < size; ++index) {
    if (index == bytes.size()) return {index, Sequence::kCutShort};
    const auto byte = static_cast<uint8_t>(bytes[index]);
    if (byte < lowest || byte > highest) return {index, Sequence::kInvalid};
    lowest = 0x80;
    highest = 0xBF;
  }
  return {size, Sequence::kWhole};
}

/// -1 if no character starts at the offset.
int32_t code_point_at(std::string_view text, size_t offset) {
  int32_t code_point = -1;
  utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()) + offset, text.size() - offset,
                   &code_point);
  return code_point;
}

void append_code_point(std::string& text, int32_t code_point) {
  std::array<uint8_t, 4> bytes;
  const size_t size = utf8proc_encode_char(code_point, bytes.data());
  for (size_t index = 0; index < size; ++index) text.push_back(static_cast<char>(bytes[index]));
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

int combining_class(int32_t code_point) {
  return utf8proc_get_property(code_point)->combining_class;
}

// A list's sort is stable. With GCC 12's library, Clang warns about std::stable_sort.
void order_marks(std::span<int32_t> marks) {
  std::list<int32_t> ordered(marks.begin(), marks.end());
  ordered.sort([](int32_t a, int32_t b) { return combining_class(a) < combining_class(b); });
  std::ranges::copy(ordered, marks.begin());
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

std::optional<size_t> find_invalid_utf8(std::string_view bytes) {
  for (size_t offset = 0; offset < bytes.size();) {
    const Sequence sequence = first_sequence(bytes.substr(offset));
    if (sequence.state != Sequence::kWhole) return offset;
    offset += sequence.size;
  }
  return std::nullopt;
}

std::string take_text(std::string& bytes, bool last) {
  std::string text;
  std::string_view rest = bytes;
  while (!rest.empty()) {
    const Sequence sequence = first_sequence(rest);
    if (sequence.state == Sequence::kCutShort && !last) break;
    text += sequence.state == Sequence::kWhole ? rest.substr(0, sequence.size) : "\uFFFD";
    rest.remove_prefix(sequence.size);
  }
  bytes.erase(0, bytes.size() - rest.size());
  return text;
}

size_t character_size(std::string_view text, size_t offset) {
  const auto lead = static_cast<uint8_t>(text[offset]);
  return lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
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

// utf8proc_NFC would take quadratic time to order a long run of marks, so its steps are run here.
std::string to_nfc(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; })) {
    return std::string(text);
  }
  std::vector<int32_t> code_points;
  for (size_t offset = 0; offset < text.size(); offset += character_size(text, offset)) {
    std::array<int32_t, 4> parts;  // No canonical decomposition is longer.
    const auto count = utf8proc_decompose_char(code_point_at(text, offset), parts.data(),
                                               parts.size(), UTF8PROC_DECOMPOSE, nullptr);
    code_points.insert(code_points.end(), parts.begin(), parts.begin() + count);
  }
  for (auto marks = code_points.begin(); marks != code_points.end();) {
    const auto starter = std::ranges::find(marks, code_points.end(), 0, combining_class);
    if (starter - marks > 1) order_marks({marks, starter});
    marks = starter == code_points.end() ? starter : starter + 1;
  }
  code_points.resize(
      utf8proc_normalize_utf32(code_points.data(), code_points.size(),
                               static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE)));
  std::string composed;
  for (const int32_t code_point : code_points) append_code_point(composed, code_point);
  return composed;
}

std::string spell_bytes(std::string_view bytes) {
  std::string spelling;
  for (const char byte : bytes) {
    append_code_point(spelling, kAlphabet.code_points[static_cast<uint8_t>(byte)]);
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
