#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ferrule::data::table {

/// A cell's value, if it is a number when `mark` ('.' or ',') is the decimal mark. The other mark,
/// spaces or apostrophes may divide its thousands. "NaN" and "inf" are not numbers, and one too
/// large for a double is infinite.
std::optional<double> parse_number(std::string_view cell, char mark);

/// Whether it is a number with either mark.
bool is_number(std::string_view cell);

/// Whether it is a number with a unit or a symbol attached: "12 kg", "$3", "40%".
bool is_quantity(std::string_view cell);

/// What some cells tell of a table's decimal mark.
struct MarkEvidence {
  /// Counts of the cells that are numbers with only one mark.
  int64_t points = 0;
  int64_t commas = 0;
  /// A cell that is a number with both marks but not the same one, such as 1,234. One with a comma
  /// is preferred.
  std::string ambiguous;
  int64_t ambiguous_line = 0;

  /// Returns whether the cell is a number.
  bool add(std::string_view cell, int64_t line);
};

}  // namespace ferrule::data::table
