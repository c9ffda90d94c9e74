#include "data/table_text.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "ferrule/error.hpp"
#include "registry/ascii.hpp"
#include "registry/spelling.hpp"

namespace ferrule::tinyfoa::table {
namespace {

using namespace std::string_view_literals;

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;
  for (const unsigned char byte : text) bits |= byte;
  return bits < 0x80;
}

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

std::string normalized(std::string_view text, int options) {
  // Sorting a run of accents takes quadratic time, and so long a text is no name.
  constexpr size_t kLongestName = 1024;
  if (text.size() > kLongestName) return std::string(text);
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(bytes_of(text), std::ssize(text), &result,
                                             static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(result, std::free);
  if (size == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  if (size < 0) throw InputError(fmt::format("{}: {}", shown(text), utf8proc_errmsg(size)));
  return {result, result + size};
}

}  // namespace

bool is_utf8(std::string_view bytes) {
  if (is_ascii(bytes)) return true;
  while (!bytes.empty()) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(bytes_of(bytes), std::ssize(bytes), &character);
    if (size < 0) return false;
    bytes.remove_prefix(size);
  }
  return true;
}

std::string_view trimmed(std::string_view text) {
  // Fixed-width exports pad with NUL, and DOS ends a file with SUB.
  static constexpr std::array kSpaces{" "sv,      "\t"sv,     "\n"sv,     "\0"sv,
                                      "\x1A"sv,   "\u00A0"sv, "\u2009"sv, "\u200B"sv,
                                      "\u202F"sv, "\u3000"sv, "\uFEFF"sv};
  const auto is_visible = [](char byte) { return byte > ' ' && byte <= '~'; };
  while (!text.empty() && !(is_visible(text.front()) && is_visible(text.back()))) {
    const size_t size = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
    if (text.size() == size) break;
  }
  return text;
}

std::string composed(std::string_view text) {
  return is_ascii(text) ? std::string(text) : normalized(text, UTF8PROC_COMPOSE);
}

std::string folded(std::string_view text) {
  if (!is_ascii(text)) {
    return normalized(text, UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  }
  return registry::lower_case(text);
}

std::string name_key(std::string_view name) {
  std::string key = folded(name);
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '\n'; });
  return key;
}

bool is_among(std::string_view text, std::string_view words) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find('|'));
    if (word == text) return true;
    words.remove_prefix(std::min(word.size() + 1, words.size()));
  }
  return false;
}

bool is_missing(std::string_view cell) {
  if (cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'))) return true;
  return cell.empty() || is_among(folded(cell), "nan|-nan|na|n/a|#n/a|#nv|<na>|null|(null)|?");
}

std::string shown(std::string_view text) {
  constexpr size_t kMostBytes = 40;
  return "'" + registry::shortened(text, kMostBytes) + "'";
}

}  // namespace ferrule::tinyfoa::table
