#pragma once

#include "table/survey.hpp"

namespace ferrule::data::table {

/// What a table's columns are used for.
struct Columns {
  /// In the order of a sample's elements.
  std::vector<size_t> features;
  /// A labelled table always has one.
  std::optional<size_t> label;
  char decimal_mark = '.';
};

/// Follows the options and their schema, and states each guess that those leave to it.
Columns choose_columns(const Layout& layout, const std::vector<ColumnSurvey>& survey,
                       const DataOptions& options);

}  // namespace ferrule::data::table
