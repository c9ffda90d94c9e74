#pragma once

#include "training/timetable.hpp"

namespace ferrule::tinyfoa {

/// What the options and the data say about the network to train.
struct Blueprint {
  Architecture architecture;
  Schema schema;
  std::vector<int64_t> widths;
  Readout readout;
};

/// Refuses options and data that cannot be trained with.
Blueprint blueprint_for(const Dataset& training, const TrainOptions& options,
                        bool by_first_release);

inline int64_t batch_count(int64_t samples, int64_t batch) { return (samples + batch - 1) / batch; }
int64_t epochs_for(const TrainOptions& options, int64_t samples, int64_t batch, int64_t slices);
double learning_rate_for(const TrainOptions& options, const Blueprint& blueprint,
                         int64_t block_steps);
/// For a layer that learns from this many samples.
Recipe recipe_for(const TrainOptions& options, const Blueprint& blueprint, const TrainingPlan& plan,
                  int64_t samples, int64_t layer);
int64_t steps_per_block(const TrainOptions& options, const TrainingPlan& plan, int64_t samples);

}  // namespace ferrule::tinyfoa
