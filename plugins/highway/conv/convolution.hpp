// What conv2d and its gradients share. Each is a matrix product with patches for one operand.
#pragma once

#include <array>

#include "conv/im2col.hpp"

namespace ferrule::highway {

/// The sizes of y = conv2d(x, weight), whichever of the three a call computes.
struct Convolution {
  Convolution(const FerruleCall& call, const FerruleTensor& x, const FerruleTensor& weight,
              const FerruleTensor& y);

  /// Whether every operand is contiguous f32, and small enough for 32-bit indices.
  bool is_supported(const FerruleCall& call) const;

  Patches patches_of(const float* x) const {
    return {x, images, groups * group_inputs, axes[0], axes[1]};
  }

  int64_t taps() const { return axes[0].taps * axes[1].taps; }
  int64_t positions() const { return axes[0].positions * axes[1].positions; }

  int64_t images;
  int64_t groups;
  int64_t group_inputs;            ///< Channels of x in each group.
  int64_t group_outputs;           ///< Channels of y in each group.
  std::array<WindowAxis, 2> axes;  ///< Height and width.
};

/// Groups with very few channels, as in a depthwise convolution, are packed several at a time,
/// because finding the windows would otherwise cost more than the arithmetic.
struct GroupPack {
  static constexpr int64_t kRows = 80;
  static constexpr int64_t kColumns = 272;  // An odd number of cache lines spreads over the sets.
  static constexpr int64_t kFloats = kRows * kColumns;
};

/// Cuts `range` at the multiples of `period`, and calls `visit(quotient, remainders, done)` for
/// each piece, where `done` is the length of the pieces before it.
template <class Visit>
void for_each_piece(Range range, int64_t period, const Visit& visit) {
  int64_t quotient = range.begin / period;
  int64_t remainder = range.begin % period;
  for (int64_t done = 0; done < range.count; ++quotient, remainder = 0) {
    const int64_t length = std::min(range.count - done, period - remainder);
    visit(quotient, Range{remainder, length}, done);
    done += length;
  }
}

}  // namespace ferrule::highway
