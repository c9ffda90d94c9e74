#pragma once

#include "ferrule/optim.hpp"
#include "training/loss.hpp"

namespace ferrule::language {

/// The arithmetic of a run. It reads no value, so the same code is planned on the void backend.
class Trainer {
 public:
  Trainer(const Model& model, const FinetuneOptions& options);

  struct Slope {
    Gradients gradients;
    /// Scalars: the mean loss, and the gradients' norm.
    Tensor loss;
    Tensor norm;
  };
  Slope measure(const std::vector<Pass>& passes, int64_t recomputed_blocks,
                const std::function<void()>& on_pass) const;
  /// Takes a step of Adam, with the gradients' norm limited to 1.
  void update(const Slope& slope, double learning_rate);
  /// Goes back to the adapter before the last update. False if there was none.
  bool undo();

  const Adapter& adapter() const { return adapter_; }
  /// The adapter and Adam's moments.
  std::vector<NamedParameter> state() const;

 private:
  const Model& model_;
  Adapter adapter_;
  optim::Adam adam_;
  std::vector<Tensor> previous_;
};

}  // namespace ferrule::language
