#pragma once

#include "ferrule/data.hpp"
#include "table/records.hpp"

namespace ferrule::data::table {

/// The first rows of a file, among which titles, the header and data are told apart.
class Head {
 public:
  Head(Lines lines, const DataOptions& options, char separator);

  /// The mark that most of the cells with decimals show, or 0 if none tells.
  char decimal_mark() const;
  /// The fullest row that could be one, down to the first row of clean data.
  std::optional<size_t> find_header() const;
  /// Whether it has no numbers, and words only where the usual row has numbers.
  bool is_units(const Record& row) const;
  /// With no header below it, a row is a title only if it cannot be a damaged row of data.
  bool is_title(const Record& row) const;

  char delimiter;
  std::vector<Record> rows;
  /// Of the rows with the most common count of cells, the one with the most numbers.
  Record usual;
  /// How many rows have that count, if it is above 1.
  size_t usual_rows = 0;

 private:
  bool could_be_header(const Record& row) const;
  bool has_known_names(const Record& row) const;
  bool recurs(const Record& row, size_t column) const;

  const DataOptions* options_;
  /// The columns in which the usual row has a number.
  std::vector<size_t> numeric_;
};

/// Whether it starts with '#' and has no numbers. If it fills a table's width, it is still a row.
bool is_comment(const Record& row);

}  // namespace ferrule::data::table
