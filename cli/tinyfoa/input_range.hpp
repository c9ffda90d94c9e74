#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::cli {

/// Warns on standard error if the first samples are on quite another scale than the network's
/// training data, such as 0 to 255 against 0 to 1. Returns whether it did.
bool warn_of_other_scale(const tinyfoa::Network& network, const data::Dataset& data);

}  // namespace ferrule::cli
