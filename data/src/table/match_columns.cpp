#include <algorithm>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "table/cells.hpp"
#include "table/table.hpp"

namespace ferrule::data::table {
namespace {

/// A network that learnt from arrays or images, or in release 1.0, reads numbers alone.
std::vector<Column> columns_of(const Schema& schema) {
  if (!schema.columns.empty()) return schema.columns;
  std::vector<Column> columns(schema.sample_shape.element_count());
  for (size_t index = 0; index < schema.feature_names.size(); ++index) {
    columns[index].name = schema.feature_names[index];
  }
  // A table without a header gave the number of its column of labels for a name.
  const size_t label = parse_number<size_t>(schema.label_name).value_or(0) - 1;
  columns.insert(columns.begin() + std::min(label, columns.size()), {.kind = Column::Kind::label});
  return columns;
}

bool holds_only_classes(const ColumnSurvey& found, const Schema& schema) {
  std::set<std::string> classes;
  for (const std::string& name : schema.class_names) classes.insert(category_of(name, '.'));
  const auto is_class = [&](const auto& value) {
    return classes.contains(fmt::format("{}", value));
  };
  return std::ranges::all_of(found.words, is_class) &&
         std::ranges::all_of(found.few_numbers, is_class);
}

/// Subjects have no fractions, and few of them take turns row by row.
bool could_hold_groups(const Table& table, const ColumnSurvey& found) {
  constexpr size_t kMostTakingTurns = 8;
  const bool is_reading = table.is_log() && found.few_numbers.size() > kMostTakingTurns &&
                          2 * (found.rises + found.falls) > found.rows;
  return !found.holds_numbers() || (found.is_whole && !is_reading);
}

/// By its name, or else by its words. Numbers might be the network's classes by chance.
std::optional<size_t> find_label(const Table& table, const std::vector<bool>& taken) {
  std::optional<size_t> label = named_label(table, taken);
  for (size_t place = 0; !label && place < taken.size(); ++place) {
    const ColumnSurvey& found = table.survey[place];
    if (taken[place] || found.texts == 0) continue;
    if (holds_only_classes(found, *table.options.schema)) label = place;
  }
  return label;
}

Columns match_by_name(const Table& table, std::vector<bool> taken) {
  const Schema& schema = *table.options.schema;
  Columns columns;
  for (const Column& column : columns_of(schema)) {
    if (column.value_count() == 0 && column.kind != Column::Kind::group) continue;
    const std::optional<size_t> place = table.find_name(column.name);
    if (column.kind == Column::Kind::group && (!place || taken[*place])) continue;
    if (!place || taken[*place]) table.refuse_absent(column.name, "for the network to read");
    columns.emplace_back(column, *place);
    taken[*place] = true;
  }
  if (!table.options.labelled) {
    // A window ends with its label, if the log has one.
    const auto label = table.is_log() ? named_label(table, taken) : std::nullopt;
    if (label) columns.emplace_back(Column{.kind = Column::Kind::label}, *label);
    return columns;
  }
  const std::optional<size_t> label = find_label(table, taken);
  if (!label) table.refuse_absent(schema.label_name, "of labels, so choose one with --label");
  columns.emplace_back(Column{.kind = Column::Kind::label}, *label);
  return columns;
}

/// The training table's columns in their order, with or without the unused ones and the labels, or
/// nothing if the table does not have just those.
Columns match_in_order(const Table& table, const std::vector<bool>& ignored,
                       std::optional<size_t> label, bool has_unused, bool has_label) {
  const auto is_free = [&](size_t place) {
    return place != label && (has_unused || !ignored[place]);
  };
  Columns columns;
  size_t place = 0;
  for (const Column& column : columns_of(*table.options.schema)) {
    const bool is_label = column.kind == Column::Kind::label;
    if (is_label ? !has_label : column.value_count() == 0 && !has_unused) continue;
    while (place < table.survey.size() && !is_free(place)) ++place;
    if (place == table.survey.size() || (ignored[place] && column.value_count() > 0)) return {};
    // Were it not for this check, an id in front would shift every value by one column.
    if (is_label && !table.options.labelled &&
        !holds_only_classes(table.survey[place], *table.options.schema)) {
      return {};
    }
    if (column.kind == Column::Kind::group && !ignored[place] &&
        !could_hold_groups(table, table.survey[place])) {
      return {};
    }
    if (column.kind != Column::Kind::group || !ignored[place]) columns.emplace_back(column, place);
    ++place;
  }
  for (; place < table.survey.size(); ++place) {
    if (place != label && !ignored[place] && table.survey[place].filled() > 0) return {};
  }
  if (label) columns.emplace_back(Column{.kind = Column::Kind::label}, *label);
  return columns;
}

Columns match_all_but(const Table& table, std::vector<bool> ignored) {
  const DataOptions& options = table.options;
  const Schema& schema = *options.schema;
  if (table.header && !schema.feature_names.empty()) return match_by_name(table, ignored);

  const std::optional<size_t> label =
      (schema.columns.empty() ? find_label : named_label)(table, ignored);
  for (size_t place = 0; place < ignored.size() && schema.columns.empty(); ++place) {
    if (!table.survey[place].holds_numbers() || is_named_as_index(table, place))
      ignored[place] = true;
  }
  // By the places of the features, since several readings may come to the same.
  std::map<std::vector<size_t>, Columns> readings;
  for (const bool has_unused : {!schema.columns.empty(), false}) {
    for (const bool has_label : {!label, !label && options.labelled}) {
      const Columns columns = match_in_order(table, ignored, label, has_unused, has_label);
      std::vector<size_t> places;
      for (const auto& [column, place] : columns) {
        if (column.value_count() > 0) places.push_back(place);
      }
      if (!places.empty()) readings.emplace(places, columns);
    }
  }
  if (readings.size() == 1) return readings.begin()->second;
  refuse(
      "{}: it has {}, but the network reads {}{}, and no names tell which they are; {}--ignore "
      "the others",
      table.path, counted(ignored.size(), "column"),
      std::ranges::count_if(columns_of(schema), &Column::value_count),
      options.labelled ? " and the labels" : "",
      schema.feature_names.empty() ? "" : "add a header, or ");
}

}  // namespace

Columns match_columns(const Table& table) {
  std::vector<bool> ignored = table.listed(table.options.ignored_columns, "--ignore");
  const std::optional<size_t> group = named_group(table);
  if (!group) return match_all_but(table, ignored);
  for (const Column& column : columns_of(*table.options.schema)) {
    if (column.value_count() == 0 || table.find_name(column.name) != group) continue;
    refuse("{}: {} cannot be the --group, since the network reads it as a feature", table.path,
           table.column_text(*group));
  }
  ignored[*group] = true;
  Columns columns = match_all_but(table, ignored);
  std::erase_if(columns, [](const auto& entry) { return entry.first.kind == Column::Kind::group; });
  columns.emplace_back(Column{.kind = Column::Kind::group}, *group);
  return columns;
}

}  // namespace ferrule::data::table
