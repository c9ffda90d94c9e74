#include "table/records.hpp"

#include "table/cells.hpp"

namespace ferrule::data::table {

bool RecordReader::read(Record& record) {
  for (bool follows_blank = false; read_line(); follows_blank = true) {
    record = {.line = line_number_, .follows_blank = follows_blank};
    rest_ = line_;
    record.fault = split(record);
    if (record.filled > 0 || !record.fault.empty()) return true;
  }
  return false;
}

// Returns the fault, if any.
std::string_view RecordReader::split(Record& record) {
  constexpr size_t kMaxColumns = 65536;
  while (true) {
    std::string& cell = record.cells.emplace_back();
    if (record.cells.size() > kMaxColumns) return "a table may have at most 65536 columns";
    size_t end = rest_.find(delimiter_);
    if (const std::string_view text = trimmed(rest_.substr(0, end)); !text.starts_with('"')) {
      cell = text;
    } else {
      rest_.remove_prefix(text.data() + 1 - rest_.data());
      if (!read_quoted(cell)) return "its quote is not closed";
      if (cell.find('\n') != cell.npos) record.multiline_text += cell;
      if (record.multiline_text.size() > kMaxRowBytes) return "its row is longer than 4 MiB";
      cell = std::string(trimmed(cell));
      end = rest_.find(delimiter_);
      if (!trimmed(rest_.substr(0, end)).empty()) {
        return "text follows a closing quote, so a quote is missing or should be doubled";
      }
    }
    if (!cell.empty()) {
      ++record.filled;
      record.end = record.cells.size();
    }
    if (end == rest_.npos) return {};
    rest_.remove_prefix(end + 1);
  }
}

bool RecordReader::read_quoted(std::string& cell) {
  while (true) {
    const size_t quote = rest_.find('"');
    cell += rest_.substr(0, quote);
    if (quote == rest_.npos) {
      if (cell.size() > kMaxRowBytes || !read_line()) return false;
      cell += '\n';
      rest_ = line_;
      continue;
    }
    rest_.remove_prefix(quote + 1);
    if (!rest_.starts_with('"')) return true;
    cell += '"';
    rest_.remove_prefix(1);
  }
}

}  // namespace ferrule::data::table
