#pragma once

#include "training/layer_trainer.hpp"
#include "training/options.hpp"

namespace ferrule::tinyfoa {

/// Where a run stands. The layer in training is the one after those that are finished.
struct Position {
  std::vector<LayerResult> finished;
  int64_t steps_done = 0;
  /// Spent on that layer so far.
  double seconds = 0;
  /// The mean over the epoch so far.
  double loss = 0;
};

/// What the trainer chose for a run, and must choose again to resume it.
struct Choices {
  int64_t epochs = 0;
  int64_t slices = 0;
  int64_t batch = 0;
  /// Release 1.0 began the run. It kept glitches, and gave any number of classes a random head.
  bool by_first_release = false;
};

/// Those of the checkpoint, if the options resume one.
std::optional<Choices> earlier_choices(const Context& context, const TrainOptions& options);

/// All that a resumed run must share with the one that it continues, by the options' names.
Metadata settings_of(const Context& context, const Dataset& training, const Blueprint& blueprint,
                     const TrainOptions& options, const TrainingPlan& plan, bool by_first_release);

/// Renames an earlier run's checkpoint, if there is one, and says so.
void set_checkpoint_aside(const std::string& path, const Callbacks& callbacks);

/// Finds a missing or read-only folder, or a file of another kind, before any time has been spent.
void require_writable_checkpoint(const Context& context, const std::string& path);

/// `trainer` is null if the model's last layer has taken all of its steps.
void write_checkpoint(const std::string& path, const Metadata& settings, const Model& model,
                      const LayerTrainer* trainer, const Position& position);
/// How long to wait after writing this checkpoint, so that a large one does not wear out a card.
double seconds_until_next(const std::string& checkpoint);
inline constexpr double kLeastCheckpointSeconds = 30;

/// Refuses a checkpoint with other settings.
Position read_position(const ModelFile& checkpoint, const Metadata& settings, int64_t layers,
                       const Recipe& recipe);

}  // namespace ferrule::tinyfoa
