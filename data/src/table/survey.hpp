#pragma once

#include <bitset>
#include <cmath>
#include <set>
#include <string>
#include <vector>

namespace ferrule::data::table {

/// Up to this many different numbers may be classes or levels, and more are a quantity.
inline constexpr size_t kFewValues = 20;
inline constexpr size_t kMaxCategories = 1024;

/// What one column holds, over the whole file, in a bounded amount of memory.
struct ColumnSurvey {
  void add(std::string_view cell, char mark);

  int64_t filled() const { return numbers + texts; }
  /// Whether it is meant to hold numbers, so that any other cell is a mistake.
  bool holds_numbers() const;
  bool holds_dates() const;
  /// Whether its values come from a short list.
  bool repeats() const;
  /// Whether it has many different numbers, which do not count classes from 0 or 1.
  bool is_quantity() const;
  bool could_hold_classes() const;

  enum class Trend { none, id_or_clock, unclear };
  /// Whether its values hardly ever turn back, and if so, whether they go as ids or clocks do.
  /// Otherwise the table may as well be sorted by a feature.
  Trend trend() const;

  int64_t rows = 0;
  int64_t numbers = 0;
  /// Cells that are neither numbers nor missing, and those of them that are numbers with a unit.
  int64_t texts = 0;
  int64_t with_units = 0;
  /// The different values, each list up to one past its limit.
  std::vector<double> few_numbers;
  std::set<std::string> words;
  std::bitset<kMaxCategories> small_numbers;
  bool has_long_text = false;
  bool is_whole = true;
  /// Whether a cell such as 1.234,5 shows that thousands are divided.
  bool has_thousands = false;
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  double sum = 0;
  /// Steps from one number to the next. An even one is from half to twice the one before.
  int64_t rises = 0;
  int64_t falls = 0;
  int64_t even_steps = 0;
  /// How often a word differs from the one before it.
  int64_t changes = 0;
  std::string last_word;
  double last = 0;
  double last_step = 0;
};

}  // namespace ferrule::data::table
