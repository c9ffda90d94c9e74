#include "table/table.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "table/cells.hpp"
#include "table/head.hpp"

namespace ferrule::data::table {
namespace {

/// By the delimiter that gives the most rows the same count of cells.
Head read_head(const std::function<Lines()>& open, const DataOptions& options) {
  // The comma loses a tie, since it also splits "1,5;2,5" evenly.
  Head best(open(), options, ',');
  for (const char delimiter : {'|', ';', '\t'}) {
    Head head(open(), options, delimiter);
    if (head.usual_rows >= best.usual_rows) best = std::move(head);
  }
  return best;
}

/// Two stray quotes, such as ditto marks or inches, make one cell of all the rows between them. It
/// then ends with the start of one row, and starts with the rest of another.
bool swallows_rows(const Record& row, char delimiter) {
  const std::vector<std::string> lines = split_text(row.multiline_text, '\n');
  const std::vector<std::string> cells = split_text(lines.back() + lines.front(), delimiter);
  return std::ranges::equal(row.cells, cells, [](const std::string& own, const std::string& cell) {
    return !is_number(own) || is_number(trimmed(cell));
  });
}

}  // namespace

Table::Table(const std::string& name, const DataOptions& given, std::function<Lines()> open,
             bool under_way)
    : path(name), options(given), open_(std::move(open)) {
  find_start(under_way);
  survey_rows();
}

void Table::find_start(bool under_way) {
  const Head head = read_head(open_, options);
  const std::vector<Record>& rows = head.rows;
  if (rows.empty()) refuse("{}: it is empty", path);
  delimiter_ = head.delimiter;
  usual_ = head.usual;
  decimal_mark = options.decimal_mark.value_or(head.decimal_mark());

  const std::optional<size_t> header_row = head.find_header();
  size_t first = header_row.value_or(0);
  while (!header_row && first + 1 < rows.size() && head.is_title(rows[first])) ++first;
  if (under_way && !header_row && first == 0 && rows[0].cells.size() < usual_.cells.size()) ++first;
  if (first > 0) note(fmt::format("the table starts at line {}", rows[first].line));
  if (header_row) {
    header = rows[first++];
    if (!header->fault.empty()) refuse_cell(header->line, header->cells.size() - 1, header->fault);
    for (std::string_view name : header->cells) {
      // numpy writes its header as a comment.
      if (names.empty() && name.starts_with("# ")) name.remove_prefix(2);
      by_key_.emplace(name_key(name), names.size());
      names.push_back(to_nfc(name));
    }
    if (first < rows.size() && head.is_units(rows[first])) {
      note(fmt::format("line {} is skipped as units", rows[first++].line));
    }
  } else {
    names.resize(usual_.cells.size());
  }
  first_line = first < rows.size() ? rows[first].line : rows.back().line + 1;
}

void Table::survey_rows() {
  survey.resize(names.size());
  // Only a word that no earlier row has marks totals, and for a network "average" may be a grade.
  const std::string words = std::string("total|totals|grand total|sum|summe|gesamt|totaal|totale") +
                            (options.schema ? "" : "|average|mean");
  int64_t totals_line = 0;
  for_each_row([&](const Record& row) {
    totals_line = 0;
    for (size_t column = 0; column < survey.size(); ++column) {
      const size_t known = survey[column].words.size();
      survey[column].add(row[column], decimal_mark);
      const bool is_new = survey[column].words.size() > known || known > kMaxCategories;
      const std::string_view cell = row[column];
      if (is_new && is_among(ascii_lower(cell.substr(0, cell.find(':'))), words))
        totals_line = row.line;
    }
  });
  if (survey[0].rows == 0) refuse("{}: it has a header but no rows", path);
  if (totals_line > first_line)
    refuse("{}: line {}: it is a row of totals; delete it", path, totals_line);
}

void Table::check_row(const Record& row) const {
  const size_t count = row.cells.size();
  if (!row.fault.empty()) refuse_cell(row.line, count - 1, row.fault);
  // All rows may leave off the last columns, as those for prediction do their labels.
  if (const size_t fewest = std::min(names.size(), usual_.cells.size()); count < fewest) {
    refuse_cell(row.line, count, fmt::format("the row ends after {} of {} cells", count, fewest));
  }
  // A stray delimiter may push a value into a column that is otherwise empty.
  const bool shifted = count > std::max(names.size(), usual_.cells.size()) && row.end > usual_.end;
  if (row.end > names.size() || shifted) {
    refuse_cell(row.line, names.size(),
                fmt::format("the row has {} cells, but the table has {} columns; name each "
                            "column, and put a cell that holds {} in quotes",
                            count, names.size(), in_quotes({&delimiter_, 1})));
  }
  if (!row.multiline_text.empty() && swallows_rows(row, delimiter_)) {
    refuse(
        "{}: line {}: a quote is closed only in a later line, and its cell would take in what "
        "look like rows; remove the quotes, or the cell's line breaks",
        path, row.line);
  }
}

void Table::for_each_row(const std::function<void(const Record&)>& visit) const {
  RecordReader reader(open_(), delimiter_);
  for (Record row; reader.read(row);) {
    if (row.line < first_line || (header && row.cells == header->cells)) continue;
    const bool fills_width = row.filled > 1 && row.cells.size() == usual_.cells.size();
    if (!fills_width && row.fault.empty() && is_comment(row)) continue;
    check_row(row);
    visit(row);
  }
}

std::optional<size_t> Table::find_name(std::string_view name) const {
  if (name.empty()) return std::nullopt;
  std::vector<size_t> found;
  const auto [first, last] = by_key_.equal_range(name_key(trimmed(name)));
  for (auto entry = first; entry != last; ++entry) found.push_back(entry->second);
  const auto differs = [&](size_t column) { return names[column] != name; };
  if (!std::ranges::all_of(found, differs)) std::erase_if(found, differs);
  if (found.size() > 1) {
    refuse("{}: {} has the same name as column {}; rename one", path, column_text(found[1]),
           found[0] + 1);
  }
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::optional<size_t> Table::find_column(const std::string& text) const {
  if (const std::optional<size_t> column = find_name(text)) return column;
  const size_t number = parse_number<size_t>(text).value_or(0);
  return number >= 1 && number <= names.size() ? std::optional(number - 1) : std::nullopt;
}

std::vector<bool> Table::listed(const std::vector<std::string>& list, std::string_view flag) const {
  std::vector<bool> is_listed(names.size());
  for (const std::string& name : list) {
    const std::optional<size_t> column = find_column(name);
    // One list serves a training set and the tables that follow it, which may lack the column.
    if (!column && !options.schema) refuse_absent(name, fmt::format("for {}", flag));
    if (column) is_listed[*column] = true;
  }
  return is_listed;
}

std::optional<size_t> place_of(const Columns& columns, Column::Kind kind) {
  const auto found = std::ranges::find(columns, kind, [](auto& entry) { return entry.first.kind; });
  return found == columns.end() ? std::nullopt : std::optional(found->second);
}

std::string Table::column_text(size_t column) const {
  const bool named = column < names.size() && !names[column].empty();
  return fmt::format("column {}{}", column + 1, named ? " (" + in_quotes(names[column]) + ")" : "");
}

void Table::refuse_cell(int64_t line, size_t column, std::string_view cause) const {
  refuse("{}: line {}, {}: {}", path, line, column_text(column), cause);
}

void Table::refuse_absent(std::string_view name, std::string_view purpose) const {
  refuse("{}: there is no column {} {}; {}", path, in_quotes(name), purpose,
         header ? "its columns are " + quoted_list(names)
                : "it has no header, and " + counted(names.size(), "column"));
}

void Table::note(std::string_view text) const {
  if (options.on_note) options.on_note(fmt::format("{}: {}", path, text));
}

}  // namespace ferrule::data::table
