#pragma once

#include "training/layer_trainer.hpp"
#include "training/options.hpp"

namespace ferrule::tinyfoa {

/// Where a run stands. The model's last layer is the one in training.
struct Position {
  std::vector<LayerResult> finished;
  int64_t epochs_done = 0;
  /// Spent on that layer so far.
  double seconds = 0;
};

/// All that a resumed run must share with the one that it continues, by the options' names.
Metadata settings_of(const Context& context, const Dataset& training, const Blueprint& blueprint,
                     const TrainOptions& options, const TrainingPlan& plan);

/// Finds a missing or read-only folder before an epoch has been spent.
void require_writable_checkpoint(const std::string& path);

void write_checkpoint(const std::string& path, const Metadata& settings, const Model& model,
                      const LayerTrainer& trainer, const Position& position);

/// Refuses a checkpoint with other settings.
Position read_position(const ModelFile& checkpoint, const Metadata& settings, int64_t layers,
                       int64_t epochs);

}  // namespace ferrule::tinyfoa
