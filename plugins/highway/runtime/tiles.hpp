// SIMD code sees only contiguous rows of f32 or i32. Strided, broadcast and narrow operands pass
// through tiles, which are small enough for the stack and the first-level cache.
#pragma once

#include "runtime/index_space.hpp"

namespace ferrule::highway {

constexpr int64_t kTileSize = 1024;
constexpr int64_t kWideBytes = 4;

/// Uninitialized room for kTileSize values of f32 or i32.
struct alignas(64) Tile {
  template <class T>
  T* as() {
    return reinterpret_cast<T*>(bytes);
  }

  char bytes[kTileSize * kWideBytes];
};

constexpr bool is_wide(int32_t dtype) { return dtype == FERRULE_F32 || dtype == FERRULE_I32; }

/// Whether the block's elements, of `bytes` each, follow each other with no gaps.
inline bool is_dense(const Block& block, BlockShape shape, int64_t bytes) {
  return block.column_stride == bytes &&
         (shape.rows == 1 || block.row_stride == shape.columns * bytes);
}

/// Whether SIMD code can use the block where it lies.
inline bool is_wide_row(int32_t dtype, const Block& block, BlockShape shape) {
  return is_wide(dtype) && is_dense(block, shape, kWideBytes);
}

/// The number of elements if the tensor is one contiguous wide row, and otherwise -1.
inline int64_t wide_row_length(const FerruleTensor& tensor) {
  if (!is_wide(tensor.dtype)) return -1;
  int64_t length = 1;
  for (int64_t dim = tensor.rank; dim-- > 0;) {
    if (tensor.strides[dim] != length && tensor.shape[dim] != 1) return -1;
    length *= tensor.shape[dim];
  }
  return length;
}

/// Blocks that fit a tile and follow each other in the space's order. Short rows are taken several
/// at a time, to fill the vectors.
BlockShape tile_shape(const IndexSpace& space);

/// Copies elements of `bytes` each, bit for bit.
void copy_block(const Block& source, const Block& destination, BlockShape shape, int64_t bytes);

/// Widens a block of at most kTileSize elements into the contiguous `wide`.
void load_tile(const FerruleContext& context, int32_t dtype, const Block& source, BlockShape shape,
               void* wide);
/// The reverse of load_tile.
void store_tile(const FerruleContext& context, int32_t dtype, const void* wide, BlockShape shape,
                const Block& destination);

/// The block as one wide row: where it lies if it is one, and otherwise in `tile`.
inline const void* wide_row(const FerruleContext& context, int32_t dtype, const Block& source,
                            BlockShape shape, Tile& tile) {
  if (is_wide_row(dtype, source, shape)) return source.data;
  load_tile(context, dtype, source, shape, &tile);
  return &tile;
}

}  // namespace ferrule::highway
