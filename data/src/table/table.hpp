#pragma once

#include <map>

#include "ferrule/data.hpp"
#include "table/records.hpp"
#include "table/survey.hpp"

namespace ferrule::data::table {

/// Where a file's table is, and what its columns hold. Columns count from 0, and from 1 in
/// messages.
class Table {
 public:
  /// Reads all lines once. `open` gives them anew for each pass. Those of a stream that is
  /// `under_way` may start in the middle of a row.
  Table(const std::string& name, const DataOptions& given, std::function<Lines()> open,
        bool under_way = false);

  /// Whether its rows are the readings of a sensor, to be cut into windows.
  bool is_log() const { return options.window != 0 || (options.schema && options.schema->window); }

  /// Visits each row of data, and refuses one that is damaged, too short or too long.
  void for_each_row(const std::function<void(const Record&)>& visit) const;

  /// The exact spelling wins, for tables that have both "t" and "T".
  std::optional<size_t> find_name(std::string_view name) const;
  /// By its name, or else by its number from 1.
  std::optional<size_t> find_column(const std::string& text) const;
  /// Which columns a list such as that of --ignore names.
  std::vector<bool> listed(const std::vector<std::string>& list, std::string_view flag) const;
  /// Such as: column 3 ("name")
  std::string column_text(size_t column) const;
  [[noreturn]] void refuse_cell(int64_t line, size_t column, std::string_view cause) const;
  [[noreturn]] void refuse_absent(std::string_view name, std::string_view purpose) const;
  void note(std::string_view text) const;

  const std::string& path;
  const DataOptions& options;
  /// '.' or ',', or 0 if nothing tells.
  char decimal_mark = 0;
  std::optional<Record> header;
  /// One for each column, and empty where it has no name.
  std::vector<std::string> names;
  std::vector<ColumnSurvey> survey;
  int64_t first_line = 0;

 private:
  void find_start(bool under_way);
  void survey_rows();
  void check_row(const Record& row) const;

  std::function<Lines()> open_;
  char delimiter_ = ',';
  Record usual_;
  std::multimap<std::string, size_t> by_key_;
};

/// The columns of a schema, and where a table has each.
using Columns = std::vector<std::pair<Column, size_t>>;
std::optional<size_t> place_of(const Columns& columns, Column::Kind kind);
/// Decides what each column of a training table is.
Columns choose_columns(const Table& table);
/// Finds the columns that the options' schema reads, and its labels if they are wanted.
Columns match_columns(const Table& table);
/// The column that --label names, or else a network's, or the one named "label" or "target".
std::optional<size_t> named_label(const Table& table, const std::vector<bool>& taken);
/// The column that --group names.
std::optional<size_t> named_group(const Table& table);
/// Whether its name, or the lack of one, marks the column as an index or a time.
bool is_named_as_index(const Table& table, size_t column);

/// The classes in a column of labels, and the index of the class that each spelling means.
struct Classes {
  std::vector<std::string> names;
  std::map<std::string, int32_t, std::less<>> by_spelling;
};
Classes find_classes(const Table& table, size_t column);
/// 3.0 is 3, as pandas and spreadsheets have it. But 1.10 is not 1.1, and 007 stays as it is.
std::string spelled_plainly(const Table& table, size_t column, std::string cell);

}  // namespace ferrule::data::table
