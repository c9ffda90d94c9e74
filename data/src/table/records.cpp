#include "table/records.hpp"

#include <algorithm>

#include "table/cells.hpp"

namespace ferrule::data::table {

bool RecordReader::read(Record& record) {
  while (file_.read_line(line_)) {
    record.line = file_.line_number();
    if (zeroed_line_ == 0 && line_.starts_with('\0')) zeroed_line_ = record.line;
    record.cells.clear();
    record.multiline_cells.clear();
    record.is_comment = line_.starts_with("# ") || line_ == "#";
    record.fault = {};
    rest_ = std::string_view(line_).substr(record.is_comment ? 1 : 0);
    row_bytes_ = line_.size();
    split(record);
    record.last_line = file_.line_number();
    record.cell_count = record.cells.size();
    while (!record.cells.empty() && record.cells.back().empty()) record.cells.pop_back();
    if (!record.cells.empty() || !record.fault.empty()) return true;
  }
  return false;
}

void RecordReader::split(Record& record) {
  const auto fail = [&](std::string_view fault) {
    record.fault = fault;
    record.fault_column = record.cells.size() - 1;
  };
  while (true) {
    std::string& cell = record.cells.emplace_back();
    if (record.cells.size() > kMaxColumns) return fail("a table may have at most 65536 columns");
    size_t end = rest_.find(delimiter_);
    const std::string_view text = trimmed(rest_.substr(0, end));
    if (!text.starts_with('"') || record.is_comment) {
      cell = text;
    } else {
      rest_.remove_prefix(text.data() + 1 - rest_.data());
      if (const std::string_view fault = read_quoted(cell); !fault.empty()) return fail(fault);
      if (cell.find('\n') != cell.npos) record.multiline_cells[record.cells.size() - 1] = cell;
      cell = std::string(trimmed(cell));
      end = rest_.find(delimiter_);
      if (!trimmed(rest_.substr(0, end)).empty()) {
        return fail("text follows a closing quote, so a quote is missing or should be doubled");
      }
    }
    if (end == rest_.npos) return;
    rest_.remove_prefix(end + 1);
  }
}

// Returns the fault, if any.
std::string_view RecordReader::read_quoted(std::string& cell) {
  while (true) {
    const size_t quote = rest_.find('"');
    cell += rest_.substr(0, quote);
    if (quote == rest_.npos) {
      if (row_bytes_ > kMaxRowBytes || !file_.read_line(line_)) return "its quote is not closed";
      cell += '\n';
      rest_ = line_;
      row_bytes_ += line_.size() + 1;
      continue;
    }
    rest_.remove_prefix(quote + 1);
    if (!rest_.starts_with('"')) return {};
    cell += '"';
    rest_.remove_prefix(1);
  }
}

}  // namespace ferrule::data::table
