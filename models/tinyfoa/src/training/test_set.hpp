#pragma once

#include "conformed.hpp"
#include "training/layer_inputs.hpp"

namespace ferrule::tinyfoa {

/// Tests a model after each new layer, with the results of evaluate(). The earlier layers' outputs
/// wait in a scratch file, so each layer runs once.
class TestSet {
 public:
  TestSet(const Model& model, const Dataset& data, const std::string& scratch,
          std::function<void()> on_read);

  /// Of the layers so far. `is_final` says that no other will follow.
  double accuracy(bool is_final);

 private:
  /// The last sample is repeated until every batch has the rows that inference runs on.
  class Padded : public Conformed {
   public:
    using Conformed::Conformed;

    int64_t size() const override;
    Batch read(const Context& context, std::span<const int64_t> indices) const override;
  };

  /// Runs the next layer that has not voted, and keeps the votes unless it is the final one.
  double test_next_layer(bool is_final);

  const Model& model_;
  std::string scratch_;
  int64_t samples_;
  Padded data_;
  LayerInputs inputs_;
  /// The sum of the logits of the layers that have voted.
  std::unique_ptr<data::Spool> votes_;
};

}  // namespace ferrule::tinyfoa
