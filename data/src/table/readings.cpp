#include "table/readings.hpp"

#include <algorithm>
#include <limits>

#include "arrays/labels.hpp"
#include "base/refuse.hpp"
#include "base/unicode.hpp"
#include "table/cells.hpp"

namespace ferrule::data::table {
namespace {

float read_number(const Table& table, const Record& row, size_t place) {
  // What rounds to the largest f32, as its usual spelling 3.4028235e38 does, is in range.
  constexpr double kLimit = 0x1.ffffffp127;
  constexpr double kLargest = std::numeric_limits<float>::max();
  const std::string_view cell = row[place];
  const char mark = table.decimal_mark;
  const bool is_settled =
      table.options.decimal_mark ||
      (mark != 0 && (table.survey[place].has_thousands || cell.find(mark) != cell.npos));
  if (!is_settled && reads_both_ways(cell)) {
    table.refuse_cell(row.line, place,
                      in_quotes(cell) +
                          " may have decimals or thousands; write all numbers with one "
                          "decimal mark, and give it with --decimal point or --decimal comma");
  }
  const std::optional<double> value = number_in(cell, mark);
  if (value && std::abs(*value) < kLimit) {
    return static_cast<float>(std::clamp(*value, -kLargest, kLargest));
  }
  std::string cause = cell.empty() ? "the cell is empty" : in_quotes(cell) + " is not a number";
  if (value) cause += " that fits a 32-bit float";
  if (!value && is_number(cell))
    cause += fmt::format(", since the table's decimal mark is '{}'", mark);
  cause += "; correct it, delete the row, or train with ";
  cause += fmt::format("{}--ignore {}", is_missing(cell) ? "--fill-blanks or " : "", place + 1);
  table.refuse_cell(row.line, place, cause);
}

float read_cell(const Table& table, const Record& row, const Column& column, size_t place) {
  const std::string_view cell = row[place];
  if (column.kind == Column::Kind::number) {
    return column.fill && is_missing(cell) ? NAN : read_number(table, row, place);
  }
  const std::string category = category_of(cell, table.decimal_mark);
  if (column.kind == Column::Kind::boolean) {
    if (is_among(category, "true|yes|on|t|y|1")) return 1;
    if (is_among(category, "false|no|off|f|n|0")) return 0;
    table.refuse_cell(row.line, place, in_quotes(cell) + " is neither true nor false");
  }
  const auto found = std::ranges::find(column.categories, category);
  if (found == column.categories.end()) {
    table.refuse_cell(
        row.line, place,
        fmt::format("the network has not learnt the category {}, only {}; correct it, "
                    "delete the row, or train with it",
                    in_quotes(cell), quoted_list(column.categories)));
  }
  return static_cast<float>(found - column.categories.begin());
}

}  // namespace

void check_options(const std::string& path, const DataOptions& options) {
  const char mark = options.decimal_mark.value_or('.');
  if (mark != '.' && mark != ',') refuse("{}: the decimal mark must be '.' or ','", path);
  if (!is_utf8(options.label_column) || !is_utf8(options.group_column) ||
      !std::ranges::all_of(options.ignored_columns, is_utf8) ||
      !std::ranges::all_of(options.kept_columns, is_utf8)) {
    refuse("{}: the name given for a column is not UTF-8", path);
  }
  const std::optional<Schema>& schema = options.schema;
  if (schema && !schema->feature_names.empty() &&
      std::ssize(schema->feature_names) != schema->sample_shape.element_count()) {
    refuse("{}: the schema names {} columns for samples of shape {}", path,
           schema->feature_names.size(), schema->sample_shape);
  }
}

std::optional<Window> window_for(const std::string& path, const DataOptions& options) {
  std::optional<Window> window = options.schema ? options.schema->window : std::nullopt;
  if (options.schema && options.window != 0 && !(window && window->length == options.window)) {
    refuse("{}: the network reads {}, so --window {} does not apply; leave it out", path,
           window ? fmt::format("windows of {} rows", window->length) : "single rows",
           options.window);
  }
  if (!window && options.window != 0) window = {options.window, options.window / 2};
  if (!window) {
    if (options.hop != 0) refuse("{}: --hop needs windows, which `train --window` chooses", path);
    return std::nullopt;
  }
  if (options.hop != 0) window->hop = options.hop;
  if (window->length < 2 || window->length > kMaxWindowRows) {
    refuse("{}: a window must have from 2 to {} rows, not {}", path, kMaxWindowRows,
           window->length);
  }
  if (window->hop < 1) refuse("{}: the hop must be at least 1, not {}", path, window->hop);
  return window;
}

void read_row(const Table& table, const Columns& columns, const Record& row,
              std::vector<float>& readings) {
  readings.clear();
  for (const auto& [column, place] : columns) {
    if (column.value_count() > 0) readings.push_back(read_cell(table, row, column, place));
  }
}

Names::Names(const Table& table, std::optional<size_t> column) : table_(table), column_(column) {}

int32_t Names::index_of(const Record& row) {
  constexpr size_t kMostNames = size_t{1} << 20;
  const std::string_view cell = column_ ? row[*column_] : "";
  if (!names_.empty() && names_[last_] == cell) return last_;
  const std::string name =
      is_missing(cell) ? "" : spelled_plainly(table_, *column_, std::string(cell));
  const auto [entry, is_new] = by_key_.try_emplace(word_key(name), names_.size());
  if (is_new) {
    if (cell.size() > kMaxLabelBytes) {
      table_.refuse_cell(row.line, *column_, "a name may have at most 256 bytes");
    }
    if (names_.size() == kMostNames) {
      table_.refuse_cell(row.line, *column_, "it may have at most 1048576 different names");
    }
    names_.push_back(name);
  }
  return last_ = entry->second;
}

}  // namespace ferrule::data::table
