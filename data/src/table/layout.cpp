#include "table/layout.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/refuse.hpp"
#include "base/unicode.hpp"
#include "table/cells.hpp"
#include "table/numbers.hpp"

namespace ferrule::data::table {
namespace {

/// Naming every column counts for more than all other signs of a header together.
constexpr int kFitsScore = 8;

std::vector<Record> first_records(const Layout& layout, char delimiter) {
  constexpr size_t kMostRows = 500;
  constexpr size_t kMostBytes = size_t{1} << 20;
  constexpr size_t kFewestRows = 4;
  RecordReader reader(layout.path, layout.encoding, delimiter);
  std::vector<Record> records;
  size_t bytes = 0;
  for (Record record; records.size() < kMostRows && reader.read(record);) {
    for (const std::string& cell : record.cells) bytes += sizeof(std::string) + cell.size();
    records.push_back(record);
    if (bytes > kMostBytes && records.size() >= kFewestRows) break;
  }
  return records;
}

bool has_number(const Record& record) {
  return !record.is_comment && std::ranges::any_of(record.cells, is_number);
}

size_t filled_count(const Record& record) {
  return record.cells.size() - std::ranges::count(record.cells, std::string_view());
}

/// Where names are numbers, a row of data may hold them all. Its label then gives it away.
bool has_class(const Record& record, const Schema& schema) {
  const std::set<std::string_view> names(schema.feature_names.begin(), schema.feature_names.end());
  return std::ranges::all_of(names, is_number) &&
         std::ranges::any_of(record.cells, [&](const std::string& cell) {
           return !names.contains(cell) && cell != schema.label_name &&
                  std::ranges::count(schema.class_names, cell) != 0;
         });
}

/// The delimiter that a first line such as "sep=;" tells Excel.
std::optional<char> declared_delimiter(const Layout& layout) {
  std::string line;
  LineReader(layout.path, layout.encoding).read_line(line);
  if (line.starts_with('"')) line.erase(0, 1);
  if (line.size() < 5 || !fold_case(line).starts_with("sep=")) return std::nullopt;
  if (std::string_view(",;\t| :").find(line[4]) == std::string_view::npos) return std::nullopt;
  return line[4];
}

char guess_delimiter(const Layout& layout) {
  // The comma is last, since it also splits "1,5;2,5" into cells, some of which are numbers.
  constexpr std::array kDelimiters{'\t', ';', '|', ','};
  constexpr int64_t kNumberWeight = 1000;
  std::array<int64_t, kDelimiters.size()> scores{};
  for (size_t index = 0; index < scores.size(); ++index) {
    const std::vector<Record> records = first_records(layout, kDelimiters[index]);
    for (const Record& record : records) {
      if (record.cell_count > 1) scores[index] += has_number(record) ? kNumberWeight : 1;
    }
  }
  for (size_t index = 0; index < scores.size(); ++index) {
    if (2 * scores[index] > std::ranges::max(scores)) return kDelimiters[index];
  }
  return ',';
}

/// Tells titles, headers and data apart among the first rows, by what most rows look like.
class HeaderDetector {
 public:
  HeaderDetector(const std::vector<Record>& records, const DataOptions& options)
      : options_(options) {
    // Wide rows count for more, so that a list of settings above a short table does not outvote it.
    std::map<std::pair<size_t, size_t>, size_t> votes;
    size_t most_votes = 0;
    for (const Record& record : records) {
      if (!has_number(record)) continue;
      const size_t count = votes[{record.cell_count, record.cells.size()}] += record.cells.size();
      if (count <= most_votes) continue;
      most_votes = count;
      usual_ = &record;
    }
    if (usual_ == nullptr) return;
    std::vector<int> balance(usual_->cells.size());
    for (const Record& record : records) {
      if (record.cells.size() != balance.size() || !has_number(record)) continue;
      for (size_t column = 0; column < balance.size(); ++column) {
        balance[column] += is_number(record[column]) ? 1 : -1;
      }
    }
    for (size_t column = 0; column < balance.size(); ++column) {
      if (balance[column] >= 0) numeric_.push_back(column);
    }
    for (const Record& record : records) {
      if (is_clean(record)) clean_.push_back(&record);
    }
  }

  /// A typical row of data, or null if no row has a number.
  const Record* usual() const { return usual_; }

  /// Whether it has numbers wherever most rows do.
  bool is_clean(const Record& record) const {
    return has_number(record) && count_numeric(record, is_number) == numeric_.size();
  }

  /// 0 for a row that cannot be the header, and more the more it looks like one.
  int header_score(const Record& record) const {
    const size_t empty = count_numeric(record, [](std::string_view cell) { return cell.empty(); });
    const size_t filled = filled_count(record);
    if (2 * empty > numeric_.size() + 1 || 2 * filled <= filled_count(*usual_)) return 0;
    const bool known = has_known_names(record);
    if (!known && !is_counting(record) && resembles_data(record)) return 0;
    const std::set<std::string_view> distinct(record.cells.begin(), record.cells.end());
    // Only an index, which comes first, goes without a name.
    const size_t unnamed_index = !numeric_.empty() && record[numeric_[0]].empty() ? 1 : 0;
    const bool fits = record.cells.size() >= usual_->cells.size() && empty == unnamed_index;
    return 1 + kFitsScore * fits + 4 * known + 2 * !record.is_comment + (distinct.size() >= filled);
  }

  bool is_units(const Record& record) const {
    const auto is_unit = [](std::string_view cell) {
      if (cell.size() > 2 && (cell.starts_with('(') || cell.starts_with('['))) {
        return !is_missing(cell) && !is_quantity(cell);
      }
      return is_among(fold_case(cell),
                      "s|ms|us|μs|sec|min|h|hz|khz|rpm|g|mg|kg|m|cm|mm|km|m/s|km/h|m/s2|m/s^2|rad|"
                      "deg|°|rad/s|deg/s|°/s|dps|c|°c|degc|°f|k|pa|hpa|kpa|bar|mbar|psi|v|mv|a|ma|"
                      "w|kw|n|ut|μt|lx|lux|db|ppm|ppb|bpm|%|%rh");
    };
    if (resembles_data(record) || has_known_names(record)) return false;
    const auto is_blank = [](std::string_view cell) { return cell.empty() || cell == "-"; };
    const int64_t stated = std::ssize(record.cells) - std::ranges::count_if(record.cells, is_blank);
    // Most must be familiar, since a few names, such as "a", are units too.
    if (stated > 0) return 2 * std::ranges::count_if(record.cells, is_unit) > stated;
    // Dashes alone could be missing values, unless the label is missing too.
    return options_.labelled && record.cells.size() < usual_->cells.size();
  }

  /// With no header below it, a row is a title only if it cannot be a damaged row of data.
  bool is_title(const Record& record) const {
    if (record.is_comment) return true;
    const size_t most_cells = std::max<size_t>(1, usual_->cell_count / 2);
    if (!record.fault.empty() || filled_count(record) > most_cells) return false;
    return record.cells[0].find_first_of("0123456789+-.") != 0 && !resembles_data(record);
  }

 private:
  template <class Test>
  size_t count_numeric(const Record& record, const Test& test) const {
    return std::ranges::count_if(numeric_, [&](size_t column) { return test(record[column]); });
  }

  /// Those in which another row of data has the same cell, as it would a label.
  std::set<size_t> recurring_columns(const Record& record) const {
    std::set<size_t> columns;
    for (const Record* other : clean_) {
      if (other->cells == record.cells) continue;
      for (size_t column = 0; column < record.cells.size(); ++column) {
        if (!record[column].empty() && (*other)[column] == record[column]) columns.insert(column);
      }
    }
    return columns;
  }

  bool resembles_data(const Record& record) const {
    const auto is_value = [](std::string_view cell) {
      return is_number(cell) || (!cell.empty() && is_missing(cell) && cell != "Na");
    };
    if (count_numeric(record, is_value) > 0) return true;
    return !recurring_columns(record).empty();
  }

  /// Such names make a header even of a row whose other names are numbers, as wavelengths are.
  bool has_known_names(const Record& record) const {
    const std::optional<Schema>& schema = options_.schema;
    if (schema && !schema->feature_names.empty()) {
      const std::set<std::string_view> cells(record.cells.begin(), record.cells.end());
      const auto is_present = [&](const std::string& name) { return cells.contains(name); };
      if (std::ranges::all_of(schema->feature_names, is_present) && !has_class(record, *schema)) {
        return true;
      }
    }
    const std::set<size_t> recurring = recurring_columns(record);
    for (size_t column = 0; column < record.cells.size(); ++column) {
      if (record[column].empty() || is_number(record[column])) continue;
      const std::string key = name_key(record[column]);
      const bool names_labels = is_among(key, kLabelNames) ||
                                key == name_key(options_.label_column) ||
                                (schema && key == name_key(schema->label_name));
      if (!names_labels || recurring.contains(column)) continue;
      if (!schema || std::ranges::count(schema->class_names, record[column]) == 0) return true;
    }
    return false;
  }

  /// pandas names columns 0, 1, 2 and so on. A short run of those could well be data.
  bool is_counting(const Record& record) const {
    constexpr size_t kShortestRun = 5;
    const size_t first = record[0].empty() ? 1 : 0;
    size_t run = 0;
    while (record[first + run] == std::to_string(run)) ++run;
    const size_t label = first + run;
    return run >= kShortestRun && label + 1 >= record.cells.size() && !is_number(record[label]) &&
           !recurring_columns(record).contains(label);
  }

  const DataOptions& options_;
  const Record* usual_ = nullptr;
  /// The columns in which most rows have a number.
  std::vector<size_t> numeric_;
  std::vector<const Record*> clean_;
};

/// The best header down to the first clean row. Of equals the first wins, so that a row of bad
/// cells below the header stays data, unless a blank line parts them.
std::optional<size_t> find_header(const std::vector<Record>& records, size_t start,
                                  const HeaderDetector& judge) {
  std::optional<size_t> best;
  int best_score = 0;
  for (size_t index = start; index < records.size(); ++index) {
    const Record& record = records[index];
    const int score = judge.header_score(record);
    const bool after_gap = index > 0 && record.line > records[index - 1].last_line + 1;
    const bool is_below_header = best_score > kFitsScore && !after_gap && judge.is_units(record);
    if (!is_below_header &&
        (score > best_score || (score > 0 && score == best_score && after_gap))) {
      best = index;
      best_score = score;
    }
    if (judge.is_clean(record)) break;
  }
  return best;
}

bool repeats_header(const Layout& layout, const Record& record) {
  return layout.header && record.cells == layout.header->cells;
}

void check_length(const Layout& layout, const Record& record, bool labelled) {
  // Rows for prediction may all leave off a last column of labels.
  const size_t fewest =
      labelled ? layout.width() : std::min(layout.width(), layout.usual_cell_count);
  if (record.cell_count < fewest) {
    layout.refuse_cell(record.line, record.cell_count,
                       fmt::format("the row ends after {} of {} cells", record.cell_count, fewest));
  }
  // A stray delimiter may push a value into a column that is otherwise empty.
  const bool shifted = record.cell_count > std::max(layout.usual_cell_count, layout.width()) &&
                       record.cells.size() > layout.usual_filled;
  if (record.cells.size() > layout.width() || shifted) {
    layout.refuse_cell(
        record.line, layout.width(),
        fmt::format("the row has {} cells, but the table has {} columns; a cell that "
                    "holds {} needs quotes",
                    record.cell_count, layout.width(), in_quotes({&layout.delimiter, 1})));
  }
}

}  // namespace

std::string Layout::column_text(size_t column) const {
  const bool named = column < names.size() && !names[column].empty();
  return fmt::format("column {}{}", column + 1, named ? " (" + in_quotes(names[column]) + ")" : "");
}

void Layout::refuse_cell(int64_t line, size_t column, std::string_view cause) const {
  refuse("{}: line {}, {}: {}", path, line, column_text(column), cause);
}

void Layout::note(const DataOptions& options, std::string_view text) const {
  if (options.on_note) options.on_note(fmt::format("{}: {}", path, text));
}

Layout find_layout(const std::string& path, const DataOptions& options) {
  Layout layout{.path = path, .encoding = options.encoding};
  const std::optional<char> declared = declared_delimiter(layout);
  layout.delimiter = declared ? *declared : guess_delimiter(layout);
  const std::vector<Record> records = first_records(layout, layout.delimiter);
  const size_t start = declared ? 1 : 0;
  if (records.size() <= start) refuse("{}: it is empty", layout.path);
  const HeaderDetector judge(records, options);
  if (judge.usual() == nullptr) {
    for (const Record& record : records) {
      if (!record.fault.empty()) layout.refuse_cell(record.line, record.fault_column, record.fault);
    }
    const Record& last = records.back();
    refuse(
        "{}: it has no rows of numbers between commas, semicolons, tabs or '|'; line {} starts "
        "with {}",
        layout.path, last.line, in_quotes(last[0]));
  }
  layout.usual_cell_count = judge.usual()->cell_count;
  layout.usual_filled = judge.usual()->cells.size();

  size_t top = start;
  size_t first = 0;
  if (const std::optional<size_t> header = find_header(records, start, judge)) {
    top = *header;
    first = top + 1;
    const Record& record = layout.header.emplace(records[top]);
    if (!record.fault.empty()) layout.refuse_cell(record.line, record.fault_column, record.fault);
    for (const std::string& name : record.cells) layout.names.push_back(to_nfc(name));
    // The last names may be blank, as any others may.
    layout.names.resize(std::max(layout.width(), std::min(record.cell_count, layout.usual_filled)));
    if (has_number(record)) {
      layout.note(options, fmt::format("line {} is taken as the header", record.line));
    }
    if (first < records.size() && judge.is_units(records[first])) {
      layout.note(options, fmt::format("line {} is skipped as units", records[first++].line));
    }
  } else {
    while (top + 1 < records.size() && judge.is_title(records[top])) ++top;
    first = top;
    layout.names.resize(layout.usual_filled);
  }
  if (top > start) {
    layout.note(options, fmt::format("the table starts at line {}; the text above it is skipped",
                                     records[top].line));
  }
  layout.first_line = first < records.size() ? records[first].line : records.back().line + 1;
  return layout;
}

PassSummary for_each_row(const Layout& layout, bool labelled,
                         const std::function<void(const Record&)>& visit) {
  RecordReader reader(layout.path, layout.encoding, layout.delimiter);
  PassSummary summary;
  for (Record record; reader.read(record);) {
    if (record.line < layout.first_line || repeats_header(layout, record)) continue;
    if (record.is_comment) {
      ++summary.comments;
      continue;
    }
    if (!record.fault.empty()) layout.refuse_cell(record.line, record.fault_column, record.fault);
    check_length(layout, record, labelled);
    visit(record);
    ++summary.rows;
  }
  summary.zeroed_line = reader.zeroed_line();
  return summary;
}

}  // namespace ferrule::data::table
