#include <algorithm>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "log/channel_survey.hpp"
#include "table/cells.hpp"
#include "table/table.hpp"

namespace ferrule::data::table {
namespace {

[[noreturn]] void refuse_quantity(const Table& table, size_t column) {
  refuse(
      "{}: {} is a quantity, with numbers from {} to {}, but a network learns classes; group "
      "its values into a few, or name a column of classes with --label",
      table.path, table.column_text(column), table.survey[column].lowest,
      table.survey[column].highest);
}

size_t choose_label(const Table& table, const std::vector<bool>& ignored) {
  if (const std::optional<size_t> column = named_label(table, ignored)) {
    // "target" is also the usual name of a quantity to predict.
    if (table.options.label_column.empty() && name_key(table.names[*column]) == "target" &&
        table.survey[*column].is_quantity()) {
      refuse_quantity(table, *column);
    }
    return *column;
  }
  std::vector<std::string> candidates;
  size_t chosen = 0;
  size_t last = 0;
  for (size_t column = 0; column < table.survey.size(); ++column) {
    if (ignored[column] || table.survey[column].filled() == 0) continue;
    last = column;
    if (!table.survey[column].could_hold_classes()) continue;
    chosen = column;
    candidates.push_back(table.column_text(column));
  }
  if (candidates.empty() && table.survey[last].is_quantity()) refuse_quantity(table, last);
  if (candidates.empty()) {
    refuse(
        "{}: no column has a few values that repeat, as classes do; name the column of labels "
        "with --label",
        table.path);
  }
  if (constexpr size_t kShown = 12; candidates.size() > kShown) {
    candidates.erase(candidates.begin() + kShown / 2, candidates.end() - kShown / 2);
    candidates[kShown / 2] = "...";
  }
  if (candidates.size() > 1) {
    refuse("{}: the labels could be in {}; choose one with --label", table.path, join(candidates));
  }
  table.note("the labels are in " + candidates[0] + ", the only one that could hold classes");
  return chosen;
}

/// Why a column is no feature unless --keep names it, or else nothing.
std::string_view why_left_out(const Table& table, size_t column, size_t label,
                              const std::vector<ChannelSurvey>& channels) {
  const ColumnSurvey& found = table.survey[column];
  const std::string key = name_key(table.names[column]);
  const std::string label_key = name_key(table.names[label]);
  if (is_among(key, "label|target") || (!label_key.empty() && key.starts_with(label_key) &&
                                        is_among(key.substr(label_key.size()), "name|names|id"))) {
    return "its name is that of the labels";
  }
  if (is_named_as_index(table, column)) return "its name is that of an index or a time";
  if (!found.holds_numbers() && found.holds_dates()) return "it holds dates or times";
  if (!found.holds_numbers() && !found.repeats()) return "it holds ids or free text";
  if (table.is_log()) {
    const std::string_view reason = why_no_signal(found, channels[column]);
    if (!reason.empty()) return reason;
  }
  const ColumnSurvey::Trend trend = found.trend();
  if (trend == ColumnSurvey::Trend::unclear) {
    refuse(
        "{}: {} {} {}; if it is an id or a clock, pass --ignore {}, and if the table is "
        "sorted by this feature, --keep {}",
        table.path, table.column_text(column),
        std::min(found.rises, found.falls) > 0 ? "nearly always" : "only",
        found.falls > found.rises ? "falls" : "rises", column + 1, column + 1);
  }
  return trend == ColumnSurvey::Trend::none ? "" : "it counts the rows, as an id or a clock does";
}

Column as_feature(const Table& table, const ColumnSurvey& found, size_t column) {
  Column feature{.name = table.names[column]};
  if (found.holds_numbers()) {
    if (table.options.fill_blanks && found.filled() < found.rows && found.numbers > 0) {
      feature.fill = static_cast<float>(found.sum / static_cast<double>(found.numbers));
    }
    return feature;
  }
  if (found.has_long_text || found.words.size() > kMaxCategories ||
      found.few_numbers.size() > kFewValues) {
    refuse("{}: {} has too many different values, or too long ones, to be kept as categories",
           table.path, table.column_text(column));
  }
  std::set<std::string> all = found.words;
  for (const double number : found.few_numbers) all.insert(fmt::format("{}", number));
  if (found.filled() < found.rows) all.insert("");
  if (all.size() == 2 && is_among(join(all, ","), "false,true|no,yes|off,on|f,t|n,y")) {
    feature.kind = Column::Kind::boolean;
  } else {
    feature.kind = all.size() > 1 ? Column::Kind::category : Column::Kind::unused;
    if (all.size() > 1) feature.categories.assign(all.begin(), all.end());
  }
  return feature;
}

}  // namespace

std::optional<size_t> named_label(const Table& table, const std::vector<bool>& ignored) {
  const DataOptions& options = table.options;
  if (options.labelled && !options.label_column.empty()) {
    const std::optional<size_t> column = table.find_column(options.label_column);
    if (!column) table.refuse_absent(options.label_column, "for --label");
    if (!ignored[*column]) return column;
    refuse("{}: {} cannot be the --label, since it is ignored, the --group or a feature",
           table.path, table.column_text(*column));
  }
  for (const std::string& name :
       {options.schema ? options.schema->label_name : "", std::string("label"), {"target"}}) {
    if (const auto column = table.find_name(name); column && !ignored[*column]) return column;
  }
  return std::nullopt;
}

std::optional<size_t> named_group(const Table& table) {
  const std::string& name = table.options.group_column;
  if (name.empty()) return std::nullopt;
  const std::optional<size_t> column = table.find_column(name);
  if (!column) table.refuse_absent(name, "for --group");
  return column;
}

bool is_named_as_index(const Table& table, size_t column) {
  const std::string& name = table.names[column];
  const auto is_empty = [](const ColumnSurvey& found) { return found.filled() == 0; };
  if (table.header && name.empty())
    return std::all_of(&table.survey[0], &table.survey[column], is_empty);
  // "Time (s)" is a time too. If it does not mostly rise, it is a duration.
  const std::string key = name_key(name.substr(0, name.find_first_of("([")));
  return is_among(key, "id|index|idx|#|unnamed:0|sampleid|rowid|timestamp|datetime|date") ||
         (key == "time" && table.survey[column].rises > 3 * table.survey[column].falls);
}

Columns choose_columns(const Table& table) {
  if (table.names.size() == 1) {
    refuse("{}: it has one column; divide its cells by commas, semicolons, tabs or '|'",
           table.path);
  }
  std::vector<bool> ignored = table.listed(table.options.ignored_columns, "--ignore");
  const std::vector<bool> kept = table.listed(table.options.kept_columns, "--keep");
  const std::optional<size_t> group = named_group(table);
  if (group && kept[*group]) {
    refuse("{}: {} is the --group, which is never a feature, so you cannot --keep it", table.path,
           table.column_text(*group));
  }
  if (group) ignored[*group] = true;
  const size_t label = choose_label(table, ignored);
  const auto channels =
      table.is_log() ? survey_channels(table, label, group) : std::vector<ChannelSurvey>();
  Columns columns;
  for (size_t place = 0; place < table.survey.size(); ++place) {
    const Column::Kind kind = place == label ? Column::Kind::label : Column::Kind::unused;
    Column& column = columns.emplace_back(Column{table.names[place], kind}, place).first;
    if (place == group) column.kind = Column::Kind::group;
    const bool is_empty = table.survey[place].filled() == 0;
    if (place == label || ignored[place] || (is_empty && column.name.empty())) continue;
    const std::string text = table.column_text(place);
    const std::string_view reason =
        kept[place] || is_empty ? "" : why_left_out(table, place, label, channels);
    if (!reason.empty()) {
      table.note(fmt::format("{} is left out unless you --keep it: {}", text, reason));
      continue;
    }
    column = as_feature(table, table.survey[place], place);
    if (column.kind == Column::Kind::unused) {
      table.note(text +
                 (is_empty ? " is left out: it is empty" : " is left out: it never changes"));
    } else if (table.header && !table.find_name(column.name)) {
      // By then, find_name has also refused a name that two columns share.
      refuse("{}: {} has no name; name it, or pass --ignore {}", table.path, text, place + 1);
    } else if (column.kind == Column::Kind::category) {
      table.note(text + " is a feature with the categories " + quoted_list(column.categories));
    } else if (column.kind == Column::Kind::number && table.is_log()) {
      find_sentinels(table, place, channels[place], column);
    }
  }
  // A delimiter at the end of each row adds no column.
  while (columns.size() > std::max(label, group.value_or(0)) + 1 &&
         table.survey[columns.size() - 1].filled() == 0)
    columns.pop_back();
  return columns;
}

}  // namespace ferrule::data::table
