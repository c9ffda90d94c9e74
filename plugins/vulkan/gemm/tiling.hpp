// The host's side of tiles.glsl.
#pragma once

#include <functional>

#include "runtime/encoder.hpp"

namespace vulkan {

struct Tiling {
  Address partial_sums;
  uint32_t batches;
  uint32_t rows;
  uint32_t columns;
  uint32_t depth;
  uint32_t row_tiles;
  uint32_t column_tiles;
  uint32_t splits;
  uint32_t split_depth;
  uint32_t adds_splits;
};

struct TiledProduct {
  int64_t batches = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  /// Whether an operand's neighbours in memory are along the depth.
  bool left_along_depth = true;
  bool right_along_depth = true;
  bool right_is_quantized = false;
};

/// Chooses the tiles, and calls `dispatch` once, or twice if the depth is split over workgroups.
/// Constants 8 to 11 of the launch are set. Each side of the product is below 2^31.
void multiply_in_tiles(Encoder& encoder, const TiledProduct& product,
                       const std::function<void(Launch, const Tiling&)>& dispatch);

}  // namespace vulkan
