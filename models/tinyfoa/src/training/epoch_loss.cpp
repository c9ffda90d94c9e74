#include "training/epoch_loss.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "ferrule/device.hpp"
#include "ferrule/ops.hpp"

namespace ferrule::tinyfoa {
namespace {

/// This also bounds the device's queue, and the steps that are lost to a loss that has diverged.
constexpr int64_t kStepsBetweenReads = 128;

}  // namespace

void EpochLoss::add(const Tensor& loss, int64_t samples) {
  if (!loss.context().holds_values()) return;
  if (!is_on_device(loss)) {
    include(loss.item(), samples);
    return;
  }
  const Tensor sum = loss.detach() * static_cast<double>(samples);
  unread_sum_ = unread_sum_.defined() ? unread_sum_ + sum : sum;
  unread_samples_ += samples;
  if (++unread_steps_ == kStepsBetweenReads) settle();
}

void EpochLoss::settle() {
  if (!unread_sum_.defined()) return;
  const Tensor sum = std::exchange(unread_sum_, {});
  const int64_t samples = std::exchange(unread_samples_, 0);
  unread_steps_ = 0;
  include(sum.item() / static_cast<double>(samples), samples);
}

void EpochLoss::include(double loss, int64_t samples) {
  if (!std::isfinite(loss)) {
    throw Error(fmt::format("tinyfoa: the loss became {}; try a lower learning rate", loss));
  }
  samples_ += samples;
  mean_ += (loss - mean_) * static_cast<double>(samples) / static_cast<double>(samples_);
}

}  // namespace ferrule::tinyfoa
