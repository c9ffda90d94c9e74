#include <algorithm>
#include <limits>

#include "base/refuse.hpp"
#include "base/scratch_file.hpp"
#include "base/unicode.hpp"
#include "formats.hpp"
#include "table/cells.hpp"
#include "table/table.hpp"

namespace ferrule::data {
namespace table {
namespace {

/// Rows that remember their lines.
class Rows : public Spool {
 public:
  Rows(const std::string& path, Schema schema, const std::string& scratch)
      : Spool(path, std::move(schema), DType::f32, scratch), lines_(scratch) {}

  void add(std::span<const float> values, int32_t label, int64_t line) {
    constexpr size_t kValuesPerWrite = 8192;
    new_values_.insert(new_values_.end(), values.begin(), values.end());
    new_labels_.push_back(label);
    new_lines_.push_back(line);
    if (new_values_.size() >= kValuesPerWrite) flush();
  }

  void flush() {
    lines_.write(size() * sizeof(int64_t), std::as_bytes(std::span(new_lines_)));
    append(std::as_bytes(std::span(new_values_)), new_labels_);
    new_values_.clear();
    new_labels_.clear();
    new_lines_.clear();
  }

  std::string describe(int64_t index) const override {
    if (index < 0 || index >= size()) return Spool::describe(index);
    int64_t line = 0;
    lines_.read(index * sizeof(int64_t), std::as_writable_bytes(std::span(&line, 1)));
    return fmt::format("{}:{}", name(), line);
  }

 private:
  ScratchFile lines_;
  std::vector<float> new_values_;
  std::vector<int32_t> new_labels_;
  std::vector<int64_t> new_lines_;
};

Schema schema_of(const Table& table, const Columns& columns) {
  Schema schema;
  int64_t values = 0;
  for (const auto& [column, place] : columns) {
    schema.columns.push_back(column);
    values += column.value_count();
    if (column.kind == Column::Kind::label) {
      schema.label_name = column.name.empty() ? std::to_string(place + 1) : column.name;
    }
    if (!table.header || column.value_count() == 0) continue;
    if (column.categories.empty()) schema.feature_names.push_back(column.name);
    if (column.fill) schema.feature_names.push_back(column.name + "=");
    for (const std::string& category : column.categories) {
      schema.feature_names.push_back(column.name + "=" + category);
    }
  }
  if (values == 0) refuse("{}: it has no column of features beside its labels", table.path);
  schema.sample_shape = {values};
  return schema;
}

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

void add_values(const Table& table, const Record& row, const Column& column, size_t place,
                std::vector<float>& values) {
  const std::string_view cell = row[place];
  if (column.kind == Column::Kind::number) {
    const bool is_filled = column.fill && is_missing(cell);
    values.push_back(is_filled ? *column.fill : read_number(table, row, place));
    if (column.fill) values.push_back(is_filled ? 1 : 0);
    return;
  }
  const std::string category = category_of(cell, table.decimal_mark);
  if (column.kind == Column::Kind::boolean) {
    values.push_back(is_among(category, "true|yes|on|t|y|1") ? 1 : 0);
    if (values.back() == 1 || is_among(category, "false|no|off|f|n|0")) return;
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
  values.resize(values.size() + column.categories.size());
  values[values.size() - (column.categories.end() - found)] = 1;
}

void check_options(const std::string& path, const DataOptions& options) {
  const char mark = options.decimal_mark.value_or('.');
  if (mark != '.' && mark != ',') refuse("{}: the decimal mark must be '.' or ','", path);
  if (!is_utf8(options.label_column) || !std::ranges::all_of(options.ignored_columns, is_utf8) ||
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

}  // namespace
}  // namespace table

std::unique_ptr<Dataset> read_table(const std::string& path, const DataOptions& options) {
  using namespace table;
  check_options(path, options);
  const Table table(path, options);
  const Columns columns = options.schema ? match_columns(table) : choose_columns(table);
  Schema schema = options.schema ? *options.schema : schema_of(table, columns);
  const auto label = std::ranges::find(columns, Column::Kind::label,
                                       [](const auto& entry) { return entry.first.kind; });
  const Classes classes = options.labelled ? find_classes(table, label->second) : Classes{};
  if (options.labelled) schema.class_names = classes.names;

  auto rows = std::make_unique<Rows>(path, std::move(schema), options.scratch);
  std::vector<float> values;
  table.for_each_row([&](const Record& row) {
    values.clear();
    for (const auto& [column, place] : columns) {
      if (column.value_count() > 0) add_values(table, row, column, place, values);
    }
    const auto found = classes.by_spelling.find(options.labelled ? row[label->second] : "");
    if (options.labelled && found == classes.by_spelling.end())
      refuse("{}: it changed while it was read", path);
    rows->add(values, options.labelled ? found->second : 0, row.line);
  });
  rows->flush();
  return rows;
}

}  // namespace ferrule::data
