#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::tinyfoa {

/// The bytes of tensors and of cached buffers together that a plan's peak allows for.
size_t buffer_allowance(const TrainingPlan& plan);

}  // namespace ferrule::tinyfoa
