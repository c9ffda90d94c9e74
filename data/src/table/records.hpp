#pragma once

#include <vector>

#include "line_reader.hpp"

namespace ferrule::data::table {

/// One row of a file.
struct Record {
  /// The line on which it starts, and whether a blank row comes before it.
  int64_t line = 0;
  bool follows_blank = false;
  /// Unquoted and trimmed.
  std::vector<std::string> cells;
  /// How many cells are not empty, and how many there are up to the last of those.
  size_t filled = 0;
  size_t end = 0;
  /// The untrimmed text of those cells that take several lines.
  std::string multiline_text;
  /// Why its last cell could not be read, if so. That is an error only in a row that is used.
  std::string_view fault;

  std::string_view operator[](size_t column) const {
    return column < cells.size() ? cells[column] : std::string_view();
  }
};

/// Splits a file into rows and cells, as RFC 4180 does, and skips the rows that hold nothing.
class RecordReader {
 public:
  RecordReader(Lines lines, char delimiter) : lines_(std::move(lines)), delimiter_(delimiter) {}

  /// False at the end of the file.
  bool read(Record& record);

 private:
  bool read_line() { return lines_(line_) && ++line_number_ > 0; }
  std::string_view split(Record& record);
  bool read_quoted(std::string& cell);

  Lines lines_;
  int64_t line_number_ = 0;
  char delimiter_;
  std::string line_;
  std::string_view rest_;
};

}  // namespace ferrule::data::table
