#include <algorithm>
#include <cmath>
#include <limits>

#include "base/refuse.hpp"
#include "base/scratch_file.hpp"
#include "base/unicode.hpp"
#include "ferrule/data.hpp"
#include "formats.hpp"
#include "table/cells.hpp"
#include "table/classes.hpp"
#include "table/columns.hpp"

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

Schema schema_of(const Layout& layout, const Columns& columns, const DataOptions& options) {
  Schema schema = options.schema.value_or(Schema{.sample_shape = {std::ssize(columns.features)}});
  if (!options.schema && layout.header) {
    for (const size_t column : columns.features) {
      schema.feature_names.push_back(layout.names[column]);
    }
  }
  if (options.labelled) {
    const std::string& name = layout.names[*columns.label];
    schema.label_name = name.empty() ? std::to_string(*columns.label + 1) : name;
  }
  return schema;
}

float read_value(const Layout& layout, const Record& record, size_t column, char mark) {
  // What rounds to the largest f32, as its usual spelling 3.4028235e38 does, is in range.
  constexpr double kLimit = 0x1.ffffffp127;
  constexpr double kLargest = std::numeric_limits<float>::max();
  const std::string_view cell = record[column];
  const std::optional<double> value = parse_number(cell, mark);
  if (value && std::abs(*value) < kLimit) {
    return static_cast<float>(std::clamp(*value, -kLargest, kLargest));
  }
  std::string cause = in_quotes(cell);
  if (cell.empty()) {
    cause = "the cell is empty";
  } else if (value) {
    cause += " is too large for a 32-bit float";
  } else if (is_number(cell)) {
    cause += fmt::format(" is not a number, since the table's decimal mark is '{}'", mark);
  } else {
    cause += " is not a number";
  }
  layout.refuse_cell(record.line, column,
                     cause + "; correct it, delete the row, or --ignore the column");
}

/// Whether a cell such as 47.210 is read as thousands, though it would be a fraction with the other
/// decimal mark.
bool may_be_fraction(std::string_view cell, char mark) {
  const char other = mark == '.' ? ',' : '.';
  return cell.find(other) != cell.npos && parse_number(cell, other);
}

void check_options(const std::string& path, const DataOptions& options) {
  const char mark = options.decimal_mark.value_or('.');
  if (mark != '.' && mark != ',') refuse("{}: the decimal mark must be '.' or ','", path);
  if (!is_utf8(options.label_column) || !std::ranges::all_of(options.ignored_columns, is_utf8)) {
    refuse("{}: the name given for a column is not UTF-8", path);
  }
  const std::optional<Schema>& schema = options.schema;
  if (!options.labelled && !schema) {
    refuse("{}: reading it without labels needs a schema", path);
  }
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
  const Layout layout = find_layout(path, options);
  const std::vector<ColumnSurvey> survey = survey_columns(layout, options);
  const Columns columns = choose_columns(layout, survey, options);

  auto rows = std::make_unique<Rows>(path, schema_of(layout, columns, options), options.scratch);
  std::optional<Classes> classes;
  if (options.labelled) {
    classes.emplace(layout, options, *columns.label, survey[*columns.label], columns.decimal_mark);
  }
  std::vector<float> values(columns.features.size());
  bool is_mark_stated = options.decimal_mark.has_value();
  for_each_row(layout, options.labelled, [&](const Record& record) {
    for (size_t index = 0; index < values.size(); ++index) {
      const size_t column = columns.features[index];
      values[index] = read_value(layout, record, column, columns.decimal_mark);
      if (is_mark_stated || !may_be_fraction(record[column], columns.decimal_mark)) continue;
      is_mark_stated = true;
      layout.note(options,
                  fmt::format("line {}, {}: {} is read as {}, since the table's decimal "
                              "mark is '{}'",
                              record.line, layout.column_text(column), in_quotes(record[column]),
                              values[index], columns.decimal_mark));
    }
    rows->add(values, classes ? classes->add(record) : 0, record.line);
  });
  rows->flush();
  if (classes) classes->finish(*rows);
  return rows;
}

}  // namespace ferrule::data
