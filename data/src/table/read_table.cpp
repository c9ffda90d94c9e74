#include <algorithm>

#include "base/refuse.hpp"
#include "base/scratch_file.hpp"
#include "batches.hpp"
#include "formats.hpp"
#include "log/cutter.hpp"
#include "table/cells.hpp"
#include "table/readings.hpp"

namespace ferrule::data {
namespace table {
namespace {

/// Samples that remember where they lie in their table.
class Rows : public Spool {
 public:
  Rows(const std::string& path, Schema schema, std::vector<std::string> groups,
       const std::string& scratch)
      : Spool(path, std::move(schema), DType::f32, scratch),
        groups_(std::move(groups)),
        places_(scratch) {}

  void add(std::span<const float> values, int32_t label, const Place& place) {
    constexpr size_t kValuesPerWrite = 8192;
    new_values_.insert(new_values_.end(), values.begin(), values.end());
    new_labels_.push_back(label);
    new_places_.push_back(place);
    if (new_values_.size() >= kValuesPerWrite) flush();
  }

  void flush() {
    places_.write(size() * sizeof(Place), std::as_bytes(std::span(new_places_)));
    append(std::as_bytes(std::span(new_values_)), new_labels_);
    new_values_.clear();
    new_labels_.clear();
    new_places_.clear();
  }

  std::string describe(int64_t index) const override {
    if (index < 0 || index >= size()) return Spool::describe(index);
    return describe_place(name(), place_at(index));
  }

  std::optional<Origin> origin(int64_t index) const override {
    if (!schema().window && groups_.empty()) return std::nullopt;
    check_index(*this, index);
    const Place place = place_at(index);
    return Origin{groups_.empty() ? "" : groups_[place.group], place.label, place.row};
  }

 private:
  Place place_at(int64_t index) const {
    Place place;
    places_.read(index * sizeof(Place), std::as_writable_bytes(std::span(&place, 1)));
    return place;
  }

  std::vector<std::string> groups_;
  ScratchFile places_;
  std::vector<float> new_values_;
  std::vector<int32_t> new_labels_;
  std::vector<Place> new_places_;
};

Schema schema_of(const Table& table, const Columns& columns, std::optional<Window> window) {
  Schema schema{.window = window};
  for (const auto& [column, place] : columns) {
    schema.columns.push_back(column);
    if (column.kind == Column::Kind::label) {
      schema.label_name = column.name.empty() ? std::to_string(place + 1) : column.name;
    }
  }
  if (schema.reading_count() > kMaxSampleValues) {
    refuse("{}: a window would hold {} readings, and the limit is {}", table.path,
           schema.reading_count(), kMaxSampleValues);
  }
  std::vector<Feature> features = features_of(schema);
  if (features.empty()) refuse("{}: it has no column of features beside its labels", table.path);
  schema.sample_shape = {std::ssize(features)};
  if (!table.header) return schema;
  for (Feature& feature : features) schema.feature_names.push_back(std::move(feature.name));
  return schema;
}

class Reader {
 public:
  Reader(const std::string& path, const DataOptions& options, std::optional<Window> window)
      : options_(options),
        table_(path, options, [&] { return lines_of(path, options.encoding); }),
        columns_(options.schema ? match_columns(table_) : choose_columns(table_)),
        schema_(options.schema ? *options.schema : schema_of(table_, columns_, window)),
        label_(place_of(columns_, Column::Kind::label)),
        group_(place_of(columns_, Column::Kind::group)),
        groups_(table_, group_) {
    schema_.window = window;
    if (options.labelled) classes_ = find_classes(table_, *label_);
    if (group_) count_groups();
  }

  std::unique_ptr<Dataset> read() {
    std::unique_ptr<Rows> rows = cut();
    if (options_.labelled && drop_classes_without_samples()) rows = cut();
    cutter_->finish(options_.on_note);
    note_groups_without_samples();
    return rows;
  }

 private:
  void count_groups() {
    table_.for_each_row([&](const Record& row) {
      const int32_t group = groups_.index_of(row);
      if (options_.labelled && groups_[group].empty() && label_of(row) >= 0) {
        table_.refuse_cell(row.line, *group_, "the group is missing");
      }
      group_rows_.resize(groups_.all().size());
      ++group_rows_[group];
    });
  }

  /// Negative for a row of a log that has no class.
  int32_t label_of(const Record& row) const {
    const auto found = classes_.by_spelling.find(row[*label_]);
    if (found != classes_.by_spelling.end()) return found->second;
    if (schema_.window && is_missing(row[*label_])) return -1;
    refuse("{}: it changed while it was read", table_.path);
  }

  std::unique_ptr<Rows> cut() {
    const bool labelled = options_.labelled;
    if (labelled) schema_.class_names = classes_.names;
    // One person's data for a saved network is divided as if it had no groups.
    const bool has_groups =
        group_ && (group_rows_.size() > 1 || !options_.group_column.empty() || !labelled);
    auto rows = std::make_unique<Rows>(table_.path, schema_,
                                       has_groups ? groups_.all() : std::vector<std::string>(),
                                       options_.scratch);
    has_class_.assign(classes_.names.size(), false);
    has_group_.assign(group_rows_.size(), false);
    cutter_.emplace(table_.path, schema_, [&](std::span<const float> sample, const Place& place) {
      rows->add(sample, labelled ? place.label : 0, place);
      if (labelled) has_class_[place.label] = true;
      if (group_) has_group_[place.group] = true;
    });
    // Labels that are not learnt still end a window.
    Names marks(table_, schema_.window ? label_ : std::nullopt);
    std::vector<int64_t> rows_left = group_rows_;
    std::vector<float> readings;
    table_.for_each_row([&](const Record& row) {
      const int32_t group = groups_.index_of(row);
      if (group_ && group >= std::ssize(rows_left))
        refuse("{}: it changed while it was read", table_.path);
      read_row(table_, columns_, row, readings);
      cutter_->add(readings, row.line, group, labelled ? label_of(row) : marks.index_of(row));
      if (group_ && --rows_left[group] == 0) cutter_->close(group);
    });
    rows->flush();
    return rows;
  }

  /// A network must not have a class that it cannot learn. Returns whether there was one.
  bool drop_classes_without_samples() {
    std::vector<std::string> kept;
    std::vector<std::string> dropped;
    std::vector<int32_t> renumbered;
    for (size_t label = 0; label < has_class_.size(); ++label) {
      renumbered.push_back(has_class_[label] ? std::ssize(kept) : -1);
      (has_class_[label] ? kept : dropped).push_back(classes_.names[label]);
    }
    if (dropped.empty() || kept.empty()) return false;
    const std::string cause = fmt::format("no stretch of {} fills a window of {} rows",
                                          quoted_list(dropped), schema_.window->length);
    if (kept.size() == 1 && !options_.schema) {
      refuse("{}: {}, which leaves one class; give a shorter --window", table_.path, cause);
    }
    table_.note(cause + (dropped.size() == 1 ? ", so that class is left out"
                                             : ", so those classes are left out"));
    classes_.names = kept;
    for (auto& [spelling, label] : classes_.by_spelling) label = renumbered[label];
    return true;
  }

  void note_groups_without_samples() const {
    std::vector<std::string> names;
    for (int32_t group = 0; group < std::ssize(has_group_); ++group) {
      if (!has_group_[group] && !groups_[group].empty()) names.push_back(groups_[group]);
    }
    if (names.empty()) return;
    table_.note(fmt::format("no window fills in the group{} {}", names.size() > 1 ? "s" : "",
                            quoted_list(names)));
  }

  const DataOptions& options_;
  Table table_;
  Columns columns_;
  Schema schema_;
  std::optional<size_t> label_;
  std::optional<size_t> group_;
  Names groups_;
  Classes classes_;
  std::vector<int64_t> group_rows_;
  std::optional<Cutter> cutter_;
  /// Whether each has a sample.
  std::vector<bool> has_class_;
  std::vector<bool> has_group_;
};

}  // namespace
}  // namespace table

std::unique_ptr<Dataset> read_table(const std::string& path, const DataOptions& options) {
  table::check_options(path, options);
  return table::Reader(path, options, table::window_for(path, options)).read();
}

}  // namespace ferrule::data
