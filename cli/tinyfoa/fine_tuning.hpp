#pragma once

#include "ferrule/tinyfoa.hpp"
#include "json_output.hpp"

namespace ferrule::cli {

/// Prints the accuracies before and after. `is_tested` says that they are of a test set.
void print_fine_tuning(const tinyfoa::FineTuning& result, bool is_tested);
/// Adds them to a layer's line.
void add_fine_tuning(Json& line, const tinyfoa::FineTuning& result);

}  // namespace ferrule::cli
