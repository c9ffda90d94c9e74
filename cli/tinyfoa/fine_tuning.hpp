#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::cli {

/// Fine-tuning forgets the classes that its data lacks. That gets a note, or is an InputError if
/// the result would replace the only model that knows them.
void check_absent_classes(const tinyfoa::Network& original, const data::Dataset& training,
                          bool replaces_original);

}  // namespace ferrule::cli
