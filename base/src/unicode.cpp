#include "base/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/refuse.hpp"
#include "base/text.hpp"

namespace ferrule {
namespace {

const uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](uint8_t byte) { return byte < 0x80; });
}

/// utf8proc takes quadratic time to order a run of marks. Real text has a few in a row.
constexpr int kMostMarks = 1000;

bool has_too_many_marks(std::string_view text, int options) {
  for (int marks = 0; !text.empty();) {
    const auto [code_point, size] = first_character(text);
    // Some characters are marks only once they are decomposed.
    int32_t first = 0;
    utf8proc_decompose_char(code_point, &first, 1, static_cast<utf8proc_option_t>(options),
                            nullptr);
    marks = utf8proc_get_property(first)->combining_class == 0 ? 0 : marks + 1;
    if (marks > kMostMarks) return true;
    text.remove_prefix(size);
  }
  return false;
}

std::string normalized(std::string_view text, int options) {
  uint8_t* result = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(bytes_of(text), std::ssize(text), &result,
                                             static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<uint8_t, void (*)(void*)> owner(result, std::free);
  if (size == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  if (size < 0) refuse("{}: {}", in_quotes(text), utf8proc_errmsg(size));
  return {result, result + size};
}

}  // namespace

Character first_character(std::string_view bytes) {
  if (bytes_of(bytes)[0] < 0x80) return {bytes_of(bytes)[0], 1};
  int32_t code_point = -1;
  const utf8proc_ssize_t size = utf8proc_iterate(bytes_of(bytes), std::ssize(bytes), &code_point);
  return size > 0 ? Character{code_point, static_cast<size_t>(size)} : Character{-1, 1};
}

void append_character(std::string& text, int32_t code_point) {
  uint8_t bytes[4] = {0xFF};
  const bool is_valid = utf8proc_codepoint_valid(code_point);
  text.append(bytes, bytes + (is_valid ? utf8proc_encode_char(code_point, bytes) : 1));
}

std::optional<size_t> find_invalid_utf8(std::string_view bytes) {
  for (size_t offset = 0; offset < bytes.size();) {
    const Character character = first_character(bytes.substr(offset));
    if (character.code_point < 0) return offset;
    offset += character.size;
  }
  return std::nullopt;
}

std::string to_nfc(std::string_view text) {
  constexpr int kOptions = UTF8PROC_COMPOSE | UTF8PROC_STABLE;
  if (is_ascii(text)) return std::string(text);
  if (has_too_many_marks(text, kOptions)) {
    refuse("the text has more than {} combining marks in a row", kMostMarks);
  }
  return normalized(text, kOptions);
}

std::string fold_case(std::string_view text) {
  constexpr int kOptions = UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD;
  if (is_ascii(text) || has_too_many_marks(text, kOptions)) return ascii_lower(text);
  return normalized(text, kOptions);
}

}  // namespace ferrule
