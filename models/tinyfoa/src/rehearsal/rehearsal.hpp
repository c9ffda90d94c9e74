#pragma once

#include "model.hpp"
#include "rehearsal/quotas.hpp"

namespace ferrule::tinyfoa {

enum class Draws {
  all,
  /// Those that the model takes for their class. A normal distribution also covers ground that
  /// belongs to other classes. A class that is seldom recognized gets fewer draws.
  recognized,
};

/// Raw samples drawn from a model's statistics, as many of each class as `counts` says.
std::unique_ptr<data::Spool> draw_samples(const Model& model, const std::vector<int64_t>& counts,
                                          Draws kept, Seed seed, const std::string& scratch,
                                          const std::function<void()>& on_read);

/// The data for fine-tuning, then draws that stand in for the model's earlier data, and then the
/// copies and further rounds that make up the quotas. Its size is always the planned one.
class Rehearsal : public Dataset {
 public:
  Rehearsal(const Context& context, const Model& original, const Dataset& data,
            const Quotas& quotas, const TrainOptions& options,
            const std::function<void()>& on_read);

  /// Leaves each sample and each draw once.
  void drop_repeats() { size_ = data_.size() + draws_->size(); }

  std::string name() const override { return data_.name(); }
  const Schema& schema() const override { return data_.schema(); }
  int64_t size() const override { return size_; }
  Batch read(const Context& context, std::span<const int64_t> indices) const override;

 private:
  const Dataset& data_;
  int64_t size_;
  std::unique_ptr<data::Spool> draws_;
  /// Indices into the data.
  std::vector<int64_t> copies_;
};

}  // namespace ferrule::tinyfoa
