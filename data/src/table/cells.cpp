#include "table/cells.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace ferrule::data::table {
namespace {

using namespace std::string_view_literals;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Digits, with a decimal point and an exponent if any. Too large a number is infinite.
std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end()) return std::nullopt;
  if (error != std::errc::result_out_of_range) return value;
  return text.find('-') == text.npos ? HUGE_VAL : 0;
}

std::optional<double> spelled_number(std::string_view text, char mark) {
  const size_t first_group = leading_digits(text);
  std::string plain(text.substr(0, first_group));
  text.remove_prefix(first_group);
  // Nobody writes thousands after a zero or before an exponent.
  if (first_group >= 1 && first_group <= 3 && plain[0] != '0' &&
      text.find_first_of("eE") == text.npos) {
    for (const std::string_view separator : {mark == '.' ? ","sv : "."sv, " "sv, "'"sv, "\u00A0"sv,
                                             "\u2009"sv, "\u2019"sv, "\u202F"sv}) {
      while (consume(text, separator)) {
        if (leading_digits(text) != 3) return std::nullopt;
        plain += text.substr(0, 3);
        text.remove_prefix(3);
      }
      if (plain.size() > first_group) break;
    }
  }
  if (consume(text, {&mark, 1})) plain += '.';
  if (text.find('.') != text.npos) return std::nullopt;
  return plain_number(plain += text);
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  // Fixed-width exports pad with NUL, and DOS ends a file with SUB.
  static constexpr std::array kSpaces{" "sv,      "\t"sv,     "\n"sv,     "\0"sv,
                                      "\x1A"sv,   "\u00A0"sv, "\u2009"sv, "\u200B"sv,
                                      "\u202F"sv, "\u3000"sv, "\uFEFF"sv};
  const auto is_visible = [](char byte) { return byte > ' ' && byte <= '~'; };
  while (!text.empty() && !(is_visible(text.front()) && is_visible(text.back()))) {
    const size_t size = text.size();
    for (const std::string_view space : kSpaces) {
      consume(text, space);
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

std::string word_key(std::string_view word) {
  if (word.size() > 1 && word.ends_with('.')) word.remove_suffix(1);
  const std::string key = fold_case(word);
  // In a genotype such as Aa, the case is all that differs.
  return word.size() == 2 && key.size() == 2 && key[0] == key[1] ? std::string(word) : key;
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
  return cell.empty() || is_among(ascii_lower(cell), "nan|-nan|na|n/a|#n/a|#nv|<na>|null|(null)|?");
}

std::optional<double> number_in(std::string_view cell, char mark) {
  if (mark == 0) return number_in(cell, number_in(cell, '.') ? '.' : ',');
  const bool negative = consume(cell, "-") || consume(cell, "\u2212") || consume(cell, "\u2013");
  if (!negative) consume(cell, "+");
  if (cell.empty() || !(is_digit(cell[0]) || cell[0] == mark)) return std::nullopt;
  std::optional<double> value = mark == '.' ? plain_number(cell) : std::nullopt;
  if (!value) value = spelled_number(cell, mark);
  // Spreadsheets save -0 as 0.
  return value && negative && *value != 0 ? -*value : value;
}

std::string category_of(std::string_view cell, char mark) {
  for (const char tried : {mark, '\0'}) {
    if (const std::optional<double> value = number_in(cell, tried))
      return fmt::format("{}", *value);
  }
  return is_missing(cell) ? "" : word_key(cell);
}

bool reads_both_ways(std::string_view cell) {
  return cell.find_first_of(".,") != cell.npos && number_in(cell, '.') && number_in(cell, ',');
}

bool has_unit(std::string_view cell) {
  if (cell.starts_with('#')) return false;
  const size_t first = std::ranges::find_if(cell, is_ascii_alphanumeric) - cell.begin();
  const size_t end = std::min(cell.find_first_not_of("0123456789.,", first), cell.size());
  // A unit may end in a power, as m/s2 does. More digits than that make a date, a time or an id.
  const std::string_view unit = cell.substr(end);
  const size_t digit = unit.find_first_of("0123456789");
  return (digit == unit.npos || (digit > 1 && digit + 1 == unit.size())) &&
         is_number(cell.substr(first, end - first));
}

}  // namespace ferrule::data::table
