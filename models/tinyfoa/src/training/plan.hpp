#pragma once

#include "ferrule/tinyfoa.hpp"

namespace ferrule::tinyfoa {

/// plan(), for a run whose test samples may be stored in a wider type than its training samples.
/// `program` is from program_bytes().
TrainingPlan plan_with_test(const Context& context, const Dataset& training, const Dataset* test,
                            const TrainOptions& options, size_t program);

/// The bytes of tensors and of cached buffers together that a plan's peak allows for.
size_t buffer_allowance(const TrainingPlan& plan);

}  // namespace ferrule::tinyfoa
