#pragma once

#include "table/table.hpp"

// What a table and a stream have in common.
namespace ferrule::data::table {

void check_options(const std::string& path, const DataOptions& options);
/// The window that the options ask for, or else their schema's.
std::optional<Window> window_for(const std::string& path, const DataOptions& options);

/// Replaces `readings` with one for each column that gives values, as sample_from() takes them.
void read_row(const Table& table, const Columns& columns, const Record& row,
              std::vector<float>& readings);

/// Numbers the names in a column, such as that of groups, as they appear. They may be spelled as
/// freely as classes. Without a column, every row has the empty name.
class Names {
 public:
  Names(const Table& table, std::optional<size_t> column);

  int32_t index_of(const Record& row);
  /// As it was first spelled.
  const std::string& operator[](int32_t index) const { return names_.at(index); }
  const std::vector<std::string>& all() const { return names_; }

 private:
  const Table& table_;
  std::optional<size_t> column_;
  std::map<std::string, int32_t, std::less<>> by_key_;
  std::vector<std::string> names_;
  int32_t last_ = 0;
};

}  // namespace ferrule::data::table
