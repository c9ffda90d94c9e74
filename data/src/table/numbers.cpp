#include "table/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

namespace ferrule::data::table {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kDigits = "0123456789";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Digits, with a decimal point and an exponent if any.
std::optional<double> parse_plain(std::string_view text) {
  if (text.empty() || !(is_digit(text[0]) || text[0] == '.')) return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) return std::nullopt;
  if (error != std::errc::result_out_of_range) return value;
  return text.find('-') == text.npos ? std::numeric_limits<double>::infinity() : 0;
}

std::optional<double> parse_spelled(std::string_view text, char mark) {
  const size_t first_group = leading_digits(text);
  std::string plain(text.substr(0, first_group));
  text.remove_prefix(first_group);
  if (first_group >= 1 && first_group <= 3 && plain[0] != '0') {
    const std::array separators{
        mark == '.' ? ","sv : "."sv, " "sv, "'"sv, "\u00A0"sv, "\u2009"sv, "\u2019"sv, "\u202F"sv};
    const auto* const separator = std::ranges::find_if(
        separators, [&](std::string_view candidate) { return text.starts_with(candidate); });
    while (separator != separators.end() && consume(text, *separator)) {
      if (leading_digits(text) != 3) return std::nullopt;
      plain += text.substr(0, 3);
      text.remove_prefix(3);
    }
    // Nobody writes thousands before an exponent.
    if (plain.size() > first_group && text.find_first_of("eE") != text.npos) return std::nullopt;
  }
  if (consume(text, {&mark, 1})) plain += '.';
  if (text.find('.') != text.npos) return std::nullopt;
  while (!text.empty()) {
    if (consume(text, "\u2212")) {
      plain += '-';
    } else {
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return parse_plain(plain);
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, char mark) {
  const bool negative = consume(cell, "-") || consume(cell, "\u2212") || consume(cell, "\u2013");
  if (!negative) consume(cell, "+");
  if (cell.empty() || !(is_digit(cell[0]) || cell[0] == mark)) return std::nullopt;
  std::optional<double> value;
  if (mark == '.') value = parse_plain(cell);
  if (!value) value = parse_spelled(cell, mark);
  // Spreadsheets save -0 as 0.
  if (value && negative && *value != 0) return -*value;
  return value;
}

bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

bool is_quantity(std::string_view cell) {
  const size_t first = cell.find_first_of(kDigits);
  if (first == cell.npos) return false;
  const auto is_letter = [](char byte) { return (byte | ' ') >= 'a' && (byte | ' ') <= 'z'; };
  if (std::ranges::any_of(cell.substr(0, first), is_letter)) return false;
  const size_t end = std::min(cell.find_first_not_of("0123456789.,", first), cell.size());
  // A unit may end in a power, as m/s2 does. More digits than that make a date, a time or an id.
  const std::string_view unit = cell.substr(end);
  const size_t digit = unit.find_first_of(kDigits);
  const bool is_unit = digit == unit.npos || (digit > 1 && digit + 1 == unit.size());
  return is_unit && is_number(cell.substr(first, end - first));
}

bool MarkEvidence::add(std::string_view cell, int64_t line) {
  const std::optional<double> with_point = parse_number(cell, '.');
  if (with_point && std::ranges::all_of(cell, is_digit)) return true;
  const std::optional<double> with_comma = parse_number(cell, ',');
  points += with_point && !with_comma;
  commas += with_comma && !with_point;
  if (with_point && with_comma && *with_point != *with_comma &&
      (ambiguous.empty() ||
       (ambiguous.find(',') == std::string::npos && cell.find(',') != cell.npos))) {
    ambiguous = cell;
    ambiguous_line = line;
  }
  return with_point || with_comma;
}

}  // namespace ferrule::data::table
