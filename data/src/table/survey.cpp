#include "table/survey.hpp"

#include <algorithm>
#include <map>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "table/cells.hpp"

namespace ferrule::data::table {
namespace {

bool announces_totals(std::string_view cell, const DataOptions& options) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return is_among(name_key(cell),
                  "total|totals|grandtotal|sum|average|mean|summe|gesamt|totaal|totale") &&
         !(options.schema && std::ranges::count(options.schema->class_names, cell) > 0);
}

/// Whether the text splits into cells for the columns `first` to `last`, with numbers where the
/// record has them.
bool fills_columns(std::string_view text, char delimiter, const Record& record, size_t first,
                   size_t last) {
  const std::vector<std::string> pieces = split_text(text, delimiter);
  if (pieces.size() != last - first + 1) return false;
  for (size_t column = first; column <= last; ++column) {
    if (is_number(record[column]) && !is_number(trimmed(pieces[column - first]))) return false;
  }
  return true;
}

/// Two stray quotes, such as ditto marks or inches, make one cell of all the rows between them. It
/// then starts with the end of one row, and ends with the start of another.
void refuse_swallowed_rows(const Layout& layout, const Record& record) {
  for (const auto& [column, text] : record.multiline_cells) {
    const std::string first_line = text.substr(0, text.find('\n'));
    const std::string last_line = text.substr(text.rfind('\n') + 1);
    if (!fills_columns(first_line, layout.delimiter, record, column, record.cell_count - 1) ||
        !fills_columns(last_line, layout.delimiter, record, 0, column)) {
      continue;
    }
    layout.refuse_cell(
        record.line, column,
        "its quote is closed only in a later line, and the cell would take in what look "
        "like rows; remove the quotes, or the cell's line breaks");
  }
}

}  // namespace

std::vector<ColumnSurvey> survey_columns(const Layout& layout, const DataOptions& options) {
  struct Sighting {
    int64_t row;
    int64_t line;
    std::string word;
  };
  std::vector<ColumnSurvey> columns(layout.width());
  std::map<size_t, Sighting> first_totals;
  int64_t row = 0;
  const PassSummary summary = for_each_row(layout, options.labelled, [&](const Record& record) {
    refuse_swallowed_rows(layout, record);
    for (size_t index = 0; index < record.cells.size(); ++index) {
      const std::string& cell = record.cells[index];
      if (cell.empty()) continue;
      ColumnSurvey& column = columns[index];
      column.is_empty = false;
      if (column.marks.add(cell, record.line)) {
        ++column.numbers;
      } else if (!is_missing(cell)) {
        ++column.texts;
        column.quantities += is_quantity(cell);
        column.digit_led += cell[0] >= '0' && cell[0] <= '9';
        if (announces_totals(cell, options)) {
          first_totals.try_emplace(index, Sighting{row, record.line, cell});
        }
      }
    }
    ++row;
  });
  if (summary.rows == 0) refuse("{}: it has a header but no rows", layout.path);
  // A word that appears earlier too is an ordinary value, as "average" is between "poor" and
  // "good".
  constexpr int64_t kMostTotalsRows = 2;
  for (const auto& [column, sighting] : first_totals) {
    if (sighting.row == 0 || sighting.row + kMostTotalsRows < summary.rows) continue;
    layout.refuse_cell(
        sighting.line, column,
        in_quotes(sighting.word) + " marks a row of totals, which is not a sample; delete it");
  }
  if (summary.zeroed_line > 0) {
    layout.note(options, fmt::format("line {} starts with zero bytes, which are skipped; after a "
                                     "crash or a broken download, rows are missing there",
                                     summary.zeroed_line));
  }
  if (summary.comments > 0) {
    layout.note(options, fmt::format("comment lines skipped among the rows: {}", summary.comments));
  }
  return columns;
}

}  // namespace ferrule::data::table
