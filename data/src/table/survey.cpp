#include "table/survey.hpp"

#include <algorithm>
#include <utility>

#include "arrays/labels.hpp"
#include "table/cells.hpp"

namespace ferrule::data::table {
namespace {

/// Such as 2024-01-31, 31/1/24, 10:30 or 31 jan 2024.
bool is_date(const std::string& word) {
  std::string shape;
  for (const char letter : word) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !shape.ends_with('9')) shape += is_digit ? '9' : letter;
  }
  const auto has_any = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](auto part) { return shape.find(part) != shape.npos; });
  };
  return has_any({"9-9-9", "9/9/9", "9.9.9", "9:9"}) ||
         (std::ranges::count(shape, '9') > 1 &&
          has_any({"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov",
                   "dec"}));
}

}  // namespace

void ColumnSurvey::add(std::string_view cell, char mark) {
  ++rows;
  std::optional<double> found = number_in(cell, mark);
  if (found && cell.find(mark == ',' ? '.' : ',') != cell.npos) {
    has_thousands = has_thousands || !reads_both_ways(cell);
  }
  // A number with the wrong decimal mark is still a number, so that it is reported.
  if (!found) found = number_in(cell);
  if (!found) {
    if (is_missing(cell)) return;
    ++texts;
    with_units += has_unit(cell);
    has_long_text = has_long_text || cell.size() > kMaxLabelBytes;
    if (has_long_text || words.size() > kMaxCategories) return;
    const std::string& word = *words.insert(word_key(cell)).first;
    changes += std::exchange(last_word, word) != word;
    return;
  }
  const double value = *found;
  if (few_numbers.size() <= kFewValues && std::ranges::count(few_numbers, value) == 0) {
    few_numbers.push_back(value);
  }
  if (value >= 0 && value < kMaxCategories) small_numbers.set(static_cast<size_t>(value));
  is_whole = is_whole && value == std::floor(value);
  lowest = std::min(lowest, value);
  highest = std::max(highest, value);
  sum += value;
  const double step = numbers++ == 0 ? 0 : value - last;
  rises += step > 0;
  falls += step < 0;
  even_steps += last_step != 0 && step / last_step >= 0.5 && step / last_step <= 2;
  last = value;
  last_step = step;
}

bool ColumnSurvey::holds_numbers() const {
  // Many different words among whole numbers make codes, such as those of tickets.
  if (words.size() > kFewValues) return 2 * with_units > texts || (!is_whole && numbers > texts);
  if (few_numbers.size() > kFewValues) return true;
  return filled() > 0 && 2 * (numbers + with_units) >= filled() && (texts <= 1 || !repeats());
}

bool ColumnSurvey::holds_dates() const {
  return 2 * std::ranges::count_if(words, is_date) > std::ssize(words);
}

bool ColumnSurvey::repeats() const {
  if (has_long_text || words.size() > kMaxCategories || few_numbers.size() > kFewValues) {
    return false;
  }
  const size_t different = words.size() + few_numbers.size();
  return static_cast<int64_t>(different <= kFewValues ? different + 1 : 2 * different) <= filled();
}

bool ColumnSurvey::is_quantity() const {
  const bool counts = is_whole && (lowest == 0 || lowest == 1) &&
                      highest - lowest + 1 == static_cast<double>(small_numbers.count());
  return holds_numbers() && few_numbers.size() > kFewValues && !counts;
}

bool ColumnSurvey::could_hold_classes() const {
  if (2 * filled() <= rows || words.size() + few_numbers.size() < 2) return false;
  if (!holds_numbers()) return (repeats() || rows <= 10) && !holds_dates();
  // In a short table, any measurement has few values.
  const int64_t different = std::max(few_numbers.size(), small_numbers.count());
  return !is_quantity() && numbers > texts && different * (is_whole ? 2 : 20) <= rows;
}

ColumnSurvey::Trend ColumnSurvey::trend() const {
  if (!holds_numbers()) {
    return words.size() > kFewValues && changes == std::ssize(words) ? Trend::unclear : Trend::none;
  }
  const auto count = static_cast<double>(numbers);
  // Each row has its own number, though the rows may have been shuffled since.
  const bool numbers_rows =
      is_whole && highest - lowest + 1 == count && 2 * sum == count * (lowest + highest);
  if (few_numbers.size() <= kFewValues) {
    const bool counts = numbers_rows && std::ssize(few_numbers) == numbers && numbers >= 10;
    return counts && std::min(rises, falls) == 0 ? Trend::unclear : Trend::none;
  }
  const auto [back, ahead] = std::minmax(rises, falls);
  // A clock may start again for each recording.
  const bool rarely_turns = 100 * back <= ahead;
  const bool ticks = rarely_turns && 4 * even_steps >= 3 * numbers;
  if (ahead + 1 == numbers || numbers_rows || ticks) return Trend::id_or_clock;
  return rarely_turns ? Trend::unclear : Trend::none;
}

}  // namespace ferrule::data::table
