#pragma once

#include <functional>
#include <optional>

#include "ferrule/data.hpp"
#include "table/records.hpp"

namespace ferrule::data::table {

/// The name keys that mark a column of labels, the surest first.
inline constexpr std::string_view kLabelNames =
    "label|labels|class|classes|classlabel|classname|target|category|activity|activitylabel|"
    "gesture|species|outcome";

/// Where a file's table is. Columns count from 0 here and from 1 in messages.
struct Layout {
  std::string path;
  std::string encoding;
  char delimiter = ',';
  std::optional<Record> header;
  /// One for each column, and empty where it has no name.
  std::vector<std::string> names;
  int64_t first_line = 0;
  /// How many cells most rows have, and how many up to the last that is not empty.
  size_t usual_cell_count = 0;
  size_t usual_filled = 0;

  size_t width() const { return names.size(); }
  /// Such as: column 3 ("name")
  std::string column_text(size_t column) const;
  [[noreturn]] void refuse_cell(int64_t line, size_t column, std::string_view cause) const;
  /// States a guess to whoever listens.
  void note(const DataOptions& options, std::string_view text) const;
};

/// Judges by the first rows of the file.
Layout find_layout(const std::string& path, const DataOptions& options);

struct PassSummary {
  int64_t rows = 0;
  int64_t comments = 0;
  int64_t zeroed_line = 0;
};

/// Visits each row of data, and refuses one that is damaged, too short or too long.
PassSummary for_each_row(const Layout& layout, bool labelled,
                         const std::function<void(const Record&)>& visit);

}  // namespace ferrule::data::table
