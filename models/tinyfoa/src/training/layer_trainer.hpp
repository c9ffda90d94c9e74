#pragma once

#include "ferrule/optim.hpp"
#include "model_file.hpp"
#include "training/latent_weights.hpp"

namespace ferrule::tinyfoa {

/// All that a layer needs while it learns, and no longer: latent weights and Adam's state.
class LayerTrainer {
 public:
  LayerTrainer(BinaryLayer& layer, const Recipe& recipe, const WeightSource& source);
  /// As it was when save() was called after `steps_done` steps.
  LayerTrainer(BinaryLayer& layer, const Recipe& recipe, const ModelFile& checkpoint,
               int64_t steps_done);

  /// Returns the loss before the update.
  Tensor step(Tensor x, const Tensor& labels, int64_t step);
  /// The contents refer to this trainer, so write them before its next step.
  void save(FileContents& contents) const;

  const Timetable& timetable() const { return timetable_; }
  const LatentWeights& weights() const { return weights_; }

 private:
  void begin_turn(int64_t turn);
  void update_weights(const Tensor& x, const Tensor& dz, int64_t step);
  std::vector<NamedParameter> optimizer_state() const;

  BinaryLayer& layer_;
  Recipe recipe_;
  /// Those that learn by the tape, apart from the bias and the head.
  std::vector<Parameter> taped_;
  Timetable timetable_;
  LatentWeights weights_;
  int64_t turn_ = -1;
  /// One for each tile, or none while it has no state.
  std::vector<std::unique_ptr<PartOptimizer>> optimizers_;
  /// The rows of the bias that learn, as a view, and their optimizer.
  Range bias_rows_;
  Parameter bias_;
  std::optional<optim::Adam> bias_optimizer_;
  /// It keeps its state from turn to turn.
  std::optional<optim::Adam> head_optimizer_;
};

}  // namespace ferrule::tinyfoa
