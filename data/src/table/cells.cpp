#include "table/cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/unicode.hpp"
#include "ferrule/error.hpp"

namespace ferrule::data::table {

using namespace std::string_view_literals;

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

std::string name_key(std::string_view name) {
  std::string key = fold_case(name);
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
  return cell.empty() || is_among(fold_case(cell), "nan|-nan|na|n/a|#n/a|#nv|<na>|null|(null)|?");
}

}  // namespace ferrule::data::table
