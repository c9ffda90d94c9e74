#pragma once

#include "ferrule/tinyfoa.hpp"
#include "model.hpp"

namespace ferrule::tinyfoa {

/// A data set as one layer sees it: standardized samples for the first, and for
/// each later one the bits of the layer before, computed once and kept in a scratch file.
class LayerInputs : public Dataset {
 public:
  /// `on_read` is called before each batch.
  LayerInputs(const Model& model, const Dataset& data, int64_t batch, std::string scratch,
              std::function<void()> on_read)
      : model_(model),
        data_(data),
        batch_(batch),
        scratch_(std::move(scratch)),
        on_read_(std::move(on_read)) {}

  /// Runs the finished layers before this one that have not run yet.
  void advance_to(int64_t layer);

  /// The index of the layer whose inputs these are.
  int64_t layer() const { return layer_; }

  /// [1, features]: the mean of each input over the samples.
  Tensor mean() const;

  std::string name() const override { return data_.name(); }
  const Schema& schema() const override { return spool_ ? spool_->schema() : data_.schema(); }
  int64_t size() const override { return data_.size(); }
  Batch read(const Context& context, std::span<const int64_t> indices) const override;

 private:
  const Model& model_;
  const Dataset& data_;
  int64_t batch_;
  std::string scratch_;
  std::function<void()> on_read_;
  int64_t layer_ = 0;
  std::unique_ptr<data::Spool> spool_;
};

}  // namespace ferrule::tinyfoa
