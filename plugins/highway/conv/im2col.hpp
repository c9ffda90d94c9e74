// im2col: a convolution's input as a matrix, which is only ever built a small block at a time.
#pragma once

#include <cstdint>

#include "gemm/gemm.hpp"

namespace ferrule::highway {

/// Tap t of the window at position p reads the coordinate origin + p * stride + t * tap_step.
struct WindowAxis {
  int64_t span() const { return (taps - 1) * tap_step + 1; }

  int64_t extent;  ///< Of the source. Coordinates outside it read as 0.
  int64_t positions;
  int64_t taps;
  int64_t origin;
  int64_t stride;
  int64_t tap_step;
};

/// A row for each (channel, tap), and a column for each (image, position), both in row-major order.
struct Patches {
  const float* source;  ///< Contiguous [images, channels, height, width], with 32-bit indices.
  int64_t images;
  int64_t channels;
  WindowAxis y;
  WindowAxis x;

  int64_t taps() const { return y.taps * x.taps; }
  int64_t positions() const { return y.positions * x.positions; }
};

/// Copies a block of the matrix, and pads its rows with zeros to a whole number of vectors.
using Im2col = void (*)(const Patches& patches, Range rows, Range columns, float* to,
                        int64_t to_stride);

}  // namespace ferrule::highway
