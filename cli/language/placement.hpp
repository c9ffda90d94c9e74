#pragma once

#include "base/json.hpp"
#include "ferrule/placement.hpp"

namespace ferrule::cli {

/// Tells standard error if the model did not fit its device.
void note_split(const language::Model& model);
/// The lines of a plan.
void print_placement(const std::optional<language::Placement>& placement);
/// Null if there is none.
Json placement_json(const std::optional<language::Placement>& placement);

}  // namespace ferrule::cli
