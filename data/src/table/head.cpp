#include "table/head.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "table/cells.hpp"

namespace ferrule::data::table {

bool is_comment(const Record& row) {
  return row[0].starts_with('#') && !is_missing(row[0]) &&
         std::ranges::none_of(row.cells, is_number);
}

Head::Head(Lines lines, const DataOptions& options, char separator)
    : delimiter(separator), options_(&options) {
  constexpr size_t kMostRows = 500;
  constexpr size_t kMostBytes = size_t{1} << 20;
  RecordReader reader(std::move(lines), delimiter);
  std::map<size_t, size_t> rows_by_width;
  size_t bytes = 0;
  for (Record row; rows.size() < (bytes < kMostBytes ? kMostRows : 4) && reader.read(row);) {
    for (const std::string& cell : row.cells) bytes += sizeof(std::string) + cell.size();
    if (row.cells.size() > 1 && !is_comment(row)) ++rows_by_width[row.cells.size()];
    rows.push_back(std::move(row));
  }
  if (rows.empty()) return;
  usual = *std::ranges::max_element(rows, {}, [&](const Record& row) {
    return std::tuple(rows_by_width[row.cells.size()], std::ranges::count_if(row.cells, is_number),
                      row.filled, row.line);
  });
  usual_rows = rows_by_width[usual.cells.size()];
  for (size_t column = 0; column < usual.end; ++column) {
    if (is_number(usual[column])) numeric_.push_back(column);
  }
}

char Head::decimal_mark() const {
  int64_t points = 0;
  int64_t commas = 0;
  for (const Record& row : rows) {
    for (const std::string& cell : row.cells) {
      points += number_in(cell, '.') && !number_in(cell, ',');
      commas += number_in(cell, ',') && !number_in(cell, '.');
    }
  }
  if (commas > points) return ',';
  return points > 0 || delimiter == ',' ? '.' : 0;
}

bool Head::recurs(const Record& row, size_t column) const {
  return !row[column].empty() && std::ranges::any_of(rows, [&](const Record& other) {
    return other[column] == row[column] && other.line > row.line && other.cells != row.cells;
  });
}

// These make a header even of a row with numbers, such as wavelengths.
bool Head::has_known_names(const Record& row) const {
  const std::optional<Schema>& schema = options_->schema;
  for (size_t column = 0; column < row.end; ++column) {
    if (row[column].empty() || is_number(row[column])) continue;
    if (schema && std::ranges::count(schema->class_names, row[column]) > 0) return false;
    const std::string key = name_key(row[column]);
    if (is_among(key, "label|target|class") || key == name_key(options_->label_column)) {
      return !recurs(row, column);
    }
  }
  if (schema && !schema->feature_names.empty()) {
    const std::set<std::string_view> cells(row.cells.begin(), row.cells.end());
    const auto is_present = [&](const std::string& name) { return cells.contains(name); };
    if (std::ranges::all_of(schema->feature_names, is_present)) return true;
    const auto is_there = [&](const Column& column) {
      return column.value_count() == 0 || is_present(column.name);
    };
    if (schema->window && std::ranges::all_of(schema->columns, is_there)) return true;
  }
  // pandas names columns 0, 1, 2 and so on. Above whole numbers, a short run could well be data.
  const size_t first = row[0].empty() ? 1 : 0;
  size_t run = 0;
  while (row[first + run] == std::to_string(run)) ++run;
  const bool has_fractions = usual[first].find_first_of(".,") != std::string::npos;
  return run >= (has_fractions ? 3 : 5) && first + run + 1 >= row.end &&
         !is_number(row[first + run]) && !recurs(row, first + run);
}

bool Head::could_be_header(const Record& row) const {
  if (2 * row.filled <= usual.filled) return false;
  if (has_known_names(row)) return true;
  size_t missing = 0;
  for (const size_t column : numeric_) {
    if (is_number(row[column])) return false;
    missing += !row[column].empty() && is_missing(row[column]);
  }
  // Among words alone, a few rows could not show that the first is data, but a network can.
  const std::optional<Schema>& schema = options_->schema;
  if (numeric_.empty() && schema && schema->feature_names.empty()) return false;
  size_t recurring = 0;
  for (size_t column = 0; column < row.end; ++column) recurring += recurs(row, column);
  return 2 * missing <= numeric_.size() && 2 * recurring < row.filled;
}

std::optional<size_t> Head::find_header() const {
  std::optional<size_t> best;
  for (size_t index = 0; index < rows.size(); ++index) {
    const Record& row = rows[index];
    // Of equals the first wins, so that a row of bad cells below the header stays data.
    const bool has_numbers = std::ranges::any_of(row.cells, is_number);
    const bool wins_ties = best && !has_numbers &&
                           (row.follows_blank || is_comment(rows[*best]) || has_known_names(row));
    if ((!best || row.filled + wins_ties > rows[*best].filled) && could_be_header(row)) {
      best = index;
      if (has_numbers) break;
    }
    const auto has_number = [&](size_t column) { return is_number(row[column]); };
    const bool is_full = row.filled >= usual.filled && !is_comment(row);
    if (numeric_.empty() ? is_full : std::ranges::all_of(numeric_, has_number)) break;
  }
  return best;
}

bool Head::is_units(const Record& row) const {
  for (size_t column = 0; column < row.end; ++column) {
    const std::string_view cell = row[column];
    if (cell.empty() || cell == "-") continue;
    if (is_number(cell) || is_missing(cell)) return false;
    if (!is_number(usual[column]) && !cell.starts_with('(') && !cell.starts_with('[')) return false;
  }
  // Dashes alone could be a sample's missing values, unless it lacks its label too.
  return options_->labelled || std::ranges::count(row.cells, "-") < static_cast<int>(row.filled);
}

bool Head::is_title(const Record& row) const {
  if (is_comment(row)) return true;
  if (!row.fault.empty() || row.filled > std::max<size_t>(1, usual.filled / 2)) return false;
  for (size_t column = 0; column < row.end; ++column) {
    if (recurs(row, column) || (is_number(row[column]) && is_number(usual[column]))) return false;
  }
  return usual.filled > 1;
}

}  // namespace ferrule::data::table
