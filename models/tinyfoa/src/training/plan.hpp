#pragma once

#include "rehearsal/quotas.hpp"
#include "training/options.hpp"

namespace ferrule::tinyfoa {

/// What fine-tuning adds to the data. Nothing in another run, or in one that release 1.0 began.
Quotas quotas_of_run(const Context& context, const Dataset& training, const TrainOptions& options);

/// plan(), for a run whose test samples may be stored in a wider type than its training samples.
/// `program` is from program_bytes().
TrainingPlan plan_with_test(const Context& context, const Dataset& training, const Dataset* test,
                            const TrainOptions& options, const Quotas& quotas, size_t program);

/// The bytes of tensors and of cached buffers together that a plan's peak allows for.
size_t buffer_allowance(const TrainingPlan& plan);

}  // namespace ferrule::tinyfoa
