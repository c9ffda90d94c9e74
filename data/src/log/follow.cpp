#include <algorithm>
#include <filesystem>

#include "base/refuse.hpp"
#include "batches.hpp"
#include "log/cutter.hpp"
#include "table/readings.hpp"

namespace ferrule::data {
namespace table {
namespace {

class OneSample : public Dataset {
 public:
  OneSample(std::string name, std::shared_ptr<const Schema> schema, std::span<const float> values,
            const Place& place, std::string group)
      : name_(std::move(name)),
        schema_(std::move(schema)),
        values_(values.begin(), values.end()),
        place_(place),
        group_(std::move(group)) {}

  std::string name() const override { return name_; }
  const Schema& schema() const override { return *schema_; }
  int64_t size() const override { return 1; }
  std::string describe(int64_t /*index*/) const override { return describe_place(name_, place_); }
  std::optional<Origin> origin(int64_t /*index*/) const override {
    return Origin{.group = group_, .row = place_.row};
  }

  Batch read(const Context& context, std::span<const int64_t> indices) const override {
    std::vector<float> values;
    for (const int64_t index : indices) {
      check_index(*this, index);
      values.insert(values.end(), values_.begin(), values_.end());
    }
    const int64_t count = std::ssize(indices);
    return {context.from_data(schema_->batch_shape(count), values),
            context.zeros({count}, DType::i32)};
  }

 private:
  std::string name_;
  std::shared_ptr<const Schema> schema_;
  std::vector<float> values_;
  Place place_;
  std::string group_;
};

/// A table whose form is learnt from the first lines of a stream: as few as will do, since the
/// first answer must not wait for lines that it does not need.
class Stream {
 public:
  Stream(const std::string& path, DataOptions options)
      : name_(path == "-" ? "stdin" : path),
        options_(std::move(options)),
        source_(name_, path, options_.encoding) {
    constexpr size_t kMostLines = 100;
    constexpr size_t kMostBytes = 4 * kMaxRowBytes;
    const auto on_note = options_.on_note;
    std::vector<std::string> notes;
    options_.on_note = [&](const std::string& note) { notes.push_back(note); };
    size_t bytes = 0;
    for (std::string line; columns.empty();) {
      notes.clear();
      const bool goes_on = source_.read_line(line);
      if (goes_on) first_lines_.push_back(line);
      bytes += line.size();
      const bool is_last_try = !goes_on || first_lines_.size() == kMostLines || bytes > kMostBytes;
      try {
        try_lines(is_last_try);
      } catch (const InputError&) {
        // Titles, or a header with no row below it yet, look like a bad table.
        if (is_last_try) throw;
      }
    }
    options_.on_note = on_note;
    if (on_note) std::ranges::for_each(notes, on_note);
  }

  std::optional<Table> table;
  Columns columns;

 private:
  void try_lines(bool is_last_try) {
    constexpr int64_t kEnoughRows = 16;
    table.emplace(name_, options_, [this] { return lines(); }, true);
    const int64_t needed = options_.schema->window.value_or(Window{1, 1}).length;
    if (!is_last_try && table->survey[0].rows < std::min(needed, kEnoughRows)) return;
    Columns found = match_columns(*table);
    // A row of units passes for data until a row of numbers follows.
    std::vector<float> readings;
    table->for_each_row([&](const Record& row) {
      if (readings.empty()) read_row(*table, found, row, readings);
    });
    columns = std::move(found);
  }

  Lines lines() {
    return [this, next = size_t{0}](std::string& line) mutable {
      if (next == first_lines_.size()) return !columns.empty() && source_.read_line(line);
      line = first_lines_[next++];
      return true;
    };
  }

  std::string name_;
  DataOptions options_;
  LineReader source_;
  std::vector<std::string> first_lines_;
};

}  // namespace
}  // namespace table

bool is_stream(const std::string& path) {
  std::error_code absent;
  return path == "-" || std::filesystem::is_fifo(path, absent) ||
         std::filesystem::is_character_file(path, absent) ||
         std::filesystem::is_socket(path, absent);
}

void follow(const std::string& path, const DataOptions& options, const SampleTaker& take) {
  using namespace table;
  if (!options.schema) refuse("{}: a stream can only be followed for a network's schema", path);
  DataOptions unlabelled = options;
  unlabelled.labelled = false;
  check_options(path, options);
  unlabelled.schema->window = window_for(path, options);
  const auto schema = std::make_shared<const Schema>(*unlabelled.schema);
  const Stream stream(path, unlabelled);
  const Table& table = *stream.table;

  Names groups(table, place_of(stream.columns, Column::Kind::group));
  Names labels(table,
               schema->window ? place_of(stream.columns, Column::Kind::label) : std::nullopt);
  Cutter cutter(table.path, *schema, [&](std::span<const float> sample, const Place& place) {
    take(std::make_unique<OneSample>(table.path, schema, sample, place, groups[place.group]));
  });
  std::vector<float> readings;
  table.for_each_row([&](const Record& row) {
    read_row(table, stream.columns, row, readings);
    cutter.add(readings, row.line, groups.index_of(row), labels.index_of(row));
  });
  cutter.finish(options.on_note);
}

}  // namespace ferrule::data
