#pragma once

#include <map>

#include "ferrule/data.hpp"
#include "table/survey.hpp"

namespace ferrule::data::table {

/// Gathers the classes in a column of labels.
class Classes {
 public:
  Classes(const Layout& layout, const DataOptions& options, size_t column,
          const ColumnSurvey& survey, char decimal_mark)
      : layout_(layout),
        options_(options),
        column_(column),
        survey_(survey),
        decimal_mark_(decimal_mark) {}

  /// The row's class, numbered in order of appearance.
  int32_t add(const Record& record);
  /// Gives the spool the classes in sorted order, or refuses a column that does not hold classes.
  void finish(Spool& spool) const;

 private:
  struct Class {
    int32_t number = 0;
    int64_t first_line = 0;
    int64_t rows = 0;
  };

  /// In a numeric column, every spelling of a number is one class.
  bool is_numeric() const { return survey_.texts == 0; }
  bool is_known(std::string_view name) const;
  std::string name_of(std::string_view cell) const;
  void check_new(const std::string& name, int64_t line);
  void check_count(int64_t rows) const;
  [[noreturn]] void refuse_column(std::string_view cause) const;

  const Layout& layout_;
  const DataOptions& options_;
  size_t column_;
  const ColumnSurvey& survey_;
  char decimal_mark_;
  std::map<std::string, Class> classes_;
  /// From each name without its letter case and final period to the name.
  std::map<std::string, std::string> spellings_;
};

}  // namespace ferrule::data::table
