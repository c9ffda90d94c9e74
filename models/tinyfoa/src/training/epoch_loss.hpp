#pragma once

#include <optional>

#include "ferrule/tensor.hpp"

namespace ferrule::tinyfoa {

/// The mean loss of an epoch so far. Losses on a device are summed there and read only now and
/// then, since each read waits for all that the device has queued.
class EpochLoss {
 public:
  EpochLoss() = default;
  EpochLoss(double mean, int64_t samples) : mean_(mean), samples_(samples) {}

  /// `loss` is the mean over a step's samples.
  void add(const Tensor& loss, int64_t samples);
  /// Reads what is unread. Here and in add(), a loss that is not finite is an Error.
  void settle();
  /// Of the steps that have been read.
  std::optional<double> mean() const { return samples_ != 0 ? std::optional(mean_) : std::nullopt; }

 private:
  void include(double loss, int64_t samples);

  double mean_ = 0;
  int64_t samples_ = 0;
  Tensor unread_sum_;
  int64_t unread_samples_ = 0;
  int64_t unread_steps_ = 0;
};

}  // namespace ferrule::tinyfoa
