#pragma once

#include "table/layout.hpp"
#include "table/numbers.hpp"

namespace ferrule::data::table {

/// What one column holds, over the whole file.
struct ColumnSurvey {
  bool is_empty = true;
  int64_t numbers = 0;
  /// Cells that are not numbers, empty or marked as missing.
  int64_t texts = 0;
  /// Those of the texts that are numbers with a unit, and that start with a digit.
  int64_t quantities = 0;
  int64_t digit_led = 0;
  MarkEvidence marks;
};

/// Reads the whole file once. Refuses a table with no rows, or one that ends in a row of totals.
std::vector<ColumnSurvey> survey_columns(const Layout& layout, const DataOptions& options);

}  // namespace ferrule::data::table
