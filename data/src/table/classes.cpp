#include "table/classes.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "arrays/labels.hpp"
#include "base/refuse.hpp"
#include "base/unicode.hpp"
#include "table/cells.hpp"
#include "table/numbers.hpp"

namespace ferrule::data::table {

bool Classes::is_known(std::string_view name) const {
  return options_.schema && std::ranges::count(options_.schema->class_names, name) > 0;
}

std::string Classes::name_of(std::string_view cell) const {
  // Above this, a double would merge neighbouring integers.
  constexpr double kLargestExact = 1e15;
  if (!is_numeric()) return to_nfc(cell);
  std::optional<double> value = parse_number(cell, decimal_mark_);
  if (!value) value = parse_number(cell, decimal_mark_ == '.' ? ',' : '.');
  if (!value || std::abs(*value) >= kLargestExact) return to_nfc(cell);
  std::string name = fmt::format("{}", *value);
  // A network trained on "007" and "other" knows the class by that spelling.
  if (name != cell && is_known(cell)) name = cell;
  return name;
}

int32_t Classes::add(const Record& record) {
  const std::string name = name_of(record[column_]);
  auto found = classes_.find(name);
  if (found == classes_.end()) {
    check_new(name, record.line);
    found = classes_.emplace(name, Class{static_cast<int32_t>(classes_.size()), record.line}).first;
  }
  ++found->second.rows;
  return found->second.number;
}

void Classes::check_new(const std::string& name, int64_t line) {
  const auto refuse_label = [&](std::string_view cause) {
    layout_.refuse_cell(line, column_, cause);
  };
  if (name.empty()) refuse_label("the label is empty");
  if (is_missing(name)) refuse_label(in_quotes(name) + " marks a missing value, not a class");
  if (name.find('\n') != name.npos && name.find(layout_.delimiter) != name.npos) {
    refuse_label("the label runs on into the next row, so its quote is not closed");
  }
  constexpr int64_t kManyNumbers = 4;
  if (survey_.texts == 1 && survey_.numbers >= kManyNumbers && !is_number(name) &&
      !is_known(name)) {
    refuse_label(in_quotes(name) + " is the only label that is not a number");
  }
  if (name.size() > kMaxLabelBytes) {
    refuse_label(fmt::format("a label may have at most {} bytes", kMaxLabelBytes));
  }
  if (std::ssize(classes_) == kMaxClasses) {
    refuse_column(fmt::format("has more than {} different values", kMaxClasses));
  }
  std::string key = fold_case(name);
  if (key.ends_with('.')) key.pop_back();
  // Letters are told apart by their case, as in handwriting.
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  if (const std::optional<double> value = parse_number(name, '.')) {
    if (is_numeric() || name.find_first_of("eE") != name.npos) return;
    key = fmt::format("{}", *value);
  } else if (std::ranges::count_if(key, starts_character) < 2) {
    return;
  }
  const auto [other, is_new] = spellings_.emplace(key, name);
  if (!is_new) {
    refuse_label(fmt::format("{} is nearly {} of line {}; spell one class one way", in_quotes(name),
                             in_quotes(other->second), classes_.at(other->second).first_line));
  }
}

void Classes::refuse_column(std::string_view cause) const {
  refuse("{}: {} {}, so it does not hold classes; choose the labels with --label", layout_.path,
         layout_.column_text(column_), cause);
}

void Classes::check_count(int64_t rows) const {
  constexpr int64_t kMostFractionalClasses = 32;
  constexpr int64_t kFewClasses = 10;
  const int64_t count = std::ssize(classes_);
  const bool mostly_distinct = 2 * count > rows;
  const bool fractional = is_numeric() && std::ranges::any_of(classes_, [](const auto& entry) {
                            return entry.first.find('.') != std::string::npos;
                          });
  if (fractional && (mostly_distinct || count > kMostFractionalClasses)) {
    refuse_column(fmt::format("has continuous values, {} different ones in {} rows", count, rows));
  }
  if (mostly_distinct && count > kFewClasses) {
    refuse_column(fmt::format("has {} different values in {} rows", count, rows));
  }
  // A class of one row is often a typing mistake, or a header of numbers.
  constexpr int kMostNotes = 3;
  int notes = 0;
  for (const auto& [name, entry] : classes_) {
    if (entry.rows > 1 || mostly_distinct || ++notes > kMostNotes) continue;
    layout_.note(options_,
                 fmt::format("only line {} has the class {}", entry.first_line, in_quotes(name)));
  }
}

void Classes::finish(Spool& spool) const {
  // A table for a network that exists may be as small as it likes.
  if (!options_.schema) check_count(spool.size());
  // Numbers by value, then text.
  std::vector<std::tuple<bool, double, std::string_view, int32_t>> order;
  for (const auto& [name, entry] : classes_) {
    const std::optional<double> value = parse_number(name, '.');
    order.emplace_back(!value, value.value_or(0), name, entry.number);
  }
  std::ranges::sort(order);
  std::vector<std::string> names;
  std::vector<int32_t> meaning(order.size());
  for (const auto& [is_text, value, name, number] : order) {
    meaning[number] = static_cast<int32_t>(names.size());
    names.emplace_back(name);
  }
  spool.set_classes(std::move(names), std::move(meaning));
}

}  // namespace ferrule::data::table
