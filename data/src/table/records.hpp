#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "table/line_reader.hpp"

namespace ferrule::data::table {

inline constexpr size_t kMaxColumns = 65536;

/// One row of a file.
struct Record {
  /// The lines on which it starts and ends, since a quoted cell may take several.
  int64_t line = 0;
  int64_t last_line = 0;
  /// Unquoted and trimmed, up to the last that is not empty.
  std::vector<std::string> cells;
  /// With the empty cells at its end.
  size_t cell_count = 0;
  /// The untrimmed text of each cell that takes several lines, by column.
  std::map<size_t, std::string> multiline_cells;
  /// Whether its line starts with "# ".
  bool is_comment = false;
  /// Why it could not be read, if so. That is an error only in a row that is used.
  std::string_view fault;
  size_t fault_column = 0;

  std::string_view operator[](size_t column) const {
    return column < cells.size() ? cells[column] : std::string_view();
  }
};

/// Splits a file into rows and cells, as RFC 4180 does, and skips the rows that hold nothing.
class RecordReader {
 public:
  RecordReader(const std::string& path, const std::string& encoding, char delimiter)
      : file_(path, encoding), delimiter_(delimiter) {}

  /// False at the end of the file.
  bool read(Record& record);
  /// The first line so far that starts with a zero byte, or else 0.
  int64_t zeroed_line() const { return zeroed_line_; }

 private:
  void split(Record& record);
  std::string_view read_quoted(std::string& cell);

  LineReader file_;
  char delimiter_;
  std::string line_;
  std::string_view rest_;
  size_t row_bytes_ = 0;
  int64_t zeroed_line_ = 0;
};

}  // namespace ferrule::data::table
