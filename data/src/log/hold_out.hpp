#pragma once

#include "batches.hpp"

namespace ferrule::data {

/// hold_out() for samples that have an Origin.
HeldOut hold_out_by_origin(const std::shared_ptr<const Dataset>& data, double share, uint64_t seed);

}  // namespace ferrule::data
