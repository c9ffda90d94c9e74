#include "table/columns.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <tuple>

#include "base/refuse.hpp"
#include "table/cells.hpp"

namespace ferrule::data::table {
namespace {

constexpr std::string_view kBookkeepingNames =
    "id|index|idx|row|#|unnamed:0|sampleid|rowid|time|timestamp|datetime|date";

class Chooser {
 public:
  Chooser(const Layout& layout, const std::vector<ColumnSurvey>& survey, const DataOptions& options)
      : layout_(layout), survey_(survey), options_(options), taken_(layout.width()) {
    for (size_t column = 0; column < layout.width(); ++column) {
      if (layout.names[column].empty()) continue;
      by_name_.emplace(layout.names[column], column);
      by_key_.emplace(name_key(layout.names[column]), column);
    }
  }

  Columns choose() {
    const std::optional<Schema>& schema = options_.schema;
    const bool by_name = schema && !schema->feature_names.empty() && layout_.header;
    take_ignored();
    if (by_name) take_named_features();
    if (options_.labelled || !by_name) take_label();
    if (!by_name) take_remaining_features();
    columns_.decimal_mark = options_.decimal_mark ? *options_.decimal_mark : find_decimal_mark();
    return columns_;
  }

 private:
  void note(std::string_view text) const { layout_.note(options_, text); }

  template <class Test>
  std::vector<size_t> free_columns(const Test& test) const {
    std::vector<size_t> found;
    for (size_t column = 0; column < layout_.width(); ++column) {
      if (!taken_[column] && test(column)) found.push_back(column);
    }
    return found;
  }

  /// The exact spelling wins, for tables that have both "t" and "T".
  std::optional<size_t> find_name(std::string_view name) const {
    auto [first, last] = by_name_.equal_range(std::string(name));
    if (first == last) std::tie(first, last) = by_key_.equal_range(name_key(trimmed(name)));
    if (first == last) return std::nullopt;
    if (const auto second = std::next(first); second != last) {
      layout_.refuse_cell(
          layout_.header->line, second->second,
          fmt::format("column {} has the same name; rename one", first->second + 1));
    }
    return first->second;
  }

  std::optional<size_t> find_name_or_number(const std::string& text) const {
    if (const std::optional<size_t> column = find_name(text)) return column;
    size_t number = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, number).ptr != end) return std::nullopt;
    return number >= 1 && number <= layout_.width() ? std::optional(number - 1) : std::nullopt;
  }

  [[noreturn]] void refuse_absent(std::string_view name, std::string_view purpose) const {
    constexpr size_t kShown = 12;
    std::string present = fmt::format("it has no header, and {} columns", layout_.width());
    if (layout_.header) {
      present = "its columns are ";
      for (size_t column = 0; column < std::min(layout_.width(), kShown); ++column) {
        present += (column == 0 ? "" : ", ") + in_quotes(layout_.names[column]);
      }
      if (layout_.width() > kShown) present += ", ...";
    }
    refuse("{}: there is no column {} {}; {}", layout_.path, in_quotes(name), purpose, present);
  }

  void take_ignored() {
    for (const std::string& name : options_.ignored_columns) {
      const std::optional<size_t> column = find_name_or_number(name);
      // One list serves a training set and the tables that follow it, which may lack the column.
      if (!column && !options_.schema) refuse_absent(name, "for --ignore");
      if (column) taken_[*column] = true;
    }
  }

  void take_named_features() {
    for (const std::string& name : options_.schema->feature_names) {
      const std::optional<size_t> column = find_name(name);
      if (!column || taken_[*column]) refuse_absent(name, "for the network to read");
      columns_.features.push_back(*column);
      taken_[*column] = true;
    }
  }

  bool holds_remarks(size_t column) const {
    return is_among(name_key(layout_.names[column]), "notes|remark|remarks|comment|comments");
  }

  /// Why a column is left out unless it is asked for. Empty for one that can be a feature, or that
  /// should have been one, so that its bad cells are reported.
  std::string_view why_left_out(size_t column) const {
    const ColumnSurvey& found = survey_[column];
    if (found.is_empty) return "it is empty";
    if (found.numbers == 0 && found.texts > 2 * found.quantities) return "it holds no numbers";
    if (!layout_.header) return {};
    const std::string& name = layout_.names[column];
    if (name.empty() && column == first_filled_) return "a first column with no name is an index";
    // "Time (s)" and "time [ms]" are times too.
    const std::string key = name_key(name.substr(0, name.find_first_of("([")));
    return is_among(key, kBookkeepingNames) ? "its name is that of an index or a time" : "";
  }

  std::vector<size_t> usable_columns() const {
    return free_columns([&](size_t column) { return why_left_out(column).empty(); });
  }

  void take_label() {
    const std::optional<Schema>& schema = options_.schema;
    if (!options_.labelled &&
        std::ssize(usable_columns()) <= schema->sample_shape.element_count()) {
      // Unless its name shows that a column holds labels, all are needed as features.
      columns_.label = label_by_name();
    } else if (!options_.label_column.empty()) {
      columns_.label = find_name_or_number(options_.label_column);
      if (!columns_.label) refuse_absent(options_.label_column, "for --label");
      if (taken_[*columns_.label]) {
        refuse("{}: {} cannot be the --label, since it is ignored or is one of the features",
               layout_.path, layout_.column_text(*columns_.label));
      }
    } else {
      columns_.label = guess_label();
    }
    if (columns_.label) taken_[*columns_.label] = true;
  }

  std::optional<size_t> label_by_name() const {
    for (std::string_view rest = kLabelNames; !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find('|'));
      if (const auto column = find_name(name); column && !taken_[*column]) return column;
      rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    }
    return std::nullopt;
  }

  size_t guess_label() const {
    const auto chosen = [&](size_t column, std::string_view reason) {
      note(fmt::format("the labels are taken from {}, {}; --label chooses another",
                       layout_.column_text(column), reason));
      return column;
    };
    if (const std::optional<Schema>& schema = options_.schema) {
      const std::string& name = schema->label_name;
      const auto column = layout_.header ? find_name(name) : find_name_or_number(name);
      if (column && !taken_[*column]) return *column;
    }
    if (const auto column = label_by_name()) return chosen(*column, "by its name");
    // Text that starts with a digit is a date, a time or a quantity far more often than a class.
    const std::vector<size_t> texts = free_columns([&](size_t column) {
      const ColumnSurvey& found = survey_[column];
      return found.texts > found.numbers && !holds_remarks(column) &&
             2 * std::max(found.digit_led, found.quantities) <= found.texts &&
             !is_among(name_key(layout_.names[column]), kBookkeepingNames);
    });
    if (texts.size() == 1) return chosen(texts[0], "the only one of text");
    // Beside x or z, y is an axis.
    if (!by_key_.contains("x") && !by_key_.contains("z")) {
      if (const auto column = find_name("y"); column && !taken_[*column]) {
        return chosen(*column, "by its name");
      }
    }
    const std::vector<size_t> filled = free_columns(
        [&](size_t column) { return !survey_[column].is_empty && !holds_remarks(column); });
    if (filled.empty()) refuse("{}: it has no column of labels", layout_.path);
    return chosen(filled.back(), "the last");
  }

  void take_remaining_features() {
    for (const size_t column : free_columns([](size_t) { return true; })) {
      const bool named = !layout_.names[column].empty();
      if (const std::string_view reason = why_left_out(column); !reason.empty()) {
        if (named || !survey_[column].is_empty) {
          note(fmt::format("{} is left out: {}", layout_.column_text(column), reason));
        }
        continue;
      }
      if (layout_.header && !named) {
        layout_.refuse_cell(
            layout_.header->line, column,
            fmt::format("it has values but no name; name it, or pass --ignore {}", column + 1));
      }
      // This refuses a name that two columns share, by which neither could be found again.
      find_name(layout_.names[column]);
      columns_.features.push_back(column);
    }
    if (columns_.features.empty())
      refuse("{}: it has no column of numbers beside its labels", layout_.path);
    if (!options_.schema) return;
    const int64_t wanted = options_.schema->sample_shape.element_count();
    if (std::ssize(columns_.features) != wanted) refuse_feature_count(wanted);
    if (!options_.schema->feature_names.empty()) {
      note("it has no header, so its columns are taken in the network's order");
    }
  }

  [[noreturn]] void refuse_feature_count(int64_t wanted) const {
    std::string besides;
    if (columns_.label) besides = " beside the labels in " + layout_.column_text(*columns_.label);
    refuse("{}: it has {} columns of numbers{}, but the network reads {}", layout_.path,
           columns_.features.size(), besides, wanted);
  }

  char find_decimal_mark() const {
    std::vector<size_t> used = columns_.features;
    int64_t points = 0;
    int64_t commas = 0;
    const auto count = [&](size_t column) {
      points += survey_[column].marks.points;
      commas += survey_[column].marks.commas;
    };
    std::ranges::for_each(used, count);
    if (points + commas == 0 && options_.labelled) count(used.emplace_back(*columns_.label));
    if (points + commas > 0) return commas > points ? ',' : '.';
    for (const size_t column : used) {
      const MarkEvidence& marks = survey_[column].marks;
      // Where commas divide the cells, a point is decimal unless some cell shows otherwise.
      const bool settled =
          layout_.delimiter == ',' && marks.ambiguous.find(',') == std::string::npos;
      if (marks.ambiguous.empty() || settled) continue;
      layout_.refuse_cell(
          marks.ambiguous_line, column,
          fmt::format("{} may have decimals or thousands, and no other cell tells; give "
                      "the decimal mark with --decimal point or --decimal comma",
                      in_quotes(marks.ambiguous)));
    }
    return '.';
  }

  const Layout& layout_;
  const std::vector<ColumnSurvey>& survey_;
  const DataOptions& options_;
  size_t first_filled_ =
      std::ranges::find(survey_, false, &ColumnSurvey::is_empty) - survey_.begin();
  std::multimap<std::string, size_t> by_name_;
  std::multimap<std::string, size_t> by_key_;
  std::vector<bool> taken_;
  Columns columns_;
};

}  // namespace

Columns choose_columns(const Layout& layout, const std::vector<ColumnSurvey>& survey,
                       const DataOptions& options) {
  return Chooser(layout, survey, options).choose();
}

}  // namespace ferrule::data::table
