// The SIMD routines that matrix products are built from. Blocking and threading are in gemm.hpp.
#pragma once

#include <cstdint>

#include "runtime/context.hpp"

namespace ferrule::highway::gemm {

/// The most rows of a tile. Six fill both 16 registers (by 2 vectors) and 32 (by 4).
inline constexpr int64_t kTileRows = 6;

/// The most depth of a tile.
inline constexpr int64_t kMaxDepth = 1024;

/// The offsets 0, 1, 2, ... of a left operand whose rows are consecutive elements.
extern const std::array<int64_t, kMaxDepth> kConsecutiveOffsets;

/// The left operand, whose elements are broadcast one by one, so that it seldom needs packing.
/// Element (row, k) is data[row * row_stride + depth_offsets[k]].
struct Left {
  const float* data;
  int64_t row_stride;
  const int64_t* depth_offsets;
};

/// result = row_bias + left * right + addend, for as much as the registers hold.
struct Tile {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Left left;
  const float* right;  ///< Each row is readable up to a whole number of vectors.
  int64_t right_stride;
  float* result;
  int64_t result_stride;
  const float* row_bias;  ///< May be null.
  const float* addend;    ///< May be null, or the result itself.
  int64_t addend_stride;
};

/// Rows of consecutive elements of any dtype that Kernels::row_format knows.
struct Rows {
  const void* data;
  int64_t count;
  int64_t byte_stride;
};

/// result[i * few_stride + j * many_stride] += dot(few[i], many[j]), in one pass over `many`.
struct Gemv {
  Rows few;  ///< f32
  Rows many;
  int64_t depth;
  float* result;
  int64_t few_stride;
  int64_t many_stride;
};

/// All that a product needs to know about a weight's dtype.
struct RowFormat {
  /// Converts elements [first, first + count) of a row to f32.
  void (*widen)(const void* row, int64_t first, int64_t count, float* widened);
  void (*gemv)(const Gemv& args);
};

struct Kernels {
  int64_t lanes;
  int64_t tile_columns;  ///< The most columns of a tile: a whole number of vectors.
  void (*microkernel)(const Tile& tile);
  void (*copy)(const float* from, int64_t from_stride, int64_t rows, int64_t columns, float* to,
               int64_t to_stride);
  /// As `copy`, but a row of `from` becomes a column of `to`.
  void (*transpose)(const float* from, int64_t from_stride, int64_t rows, int64_t columns,
                    float* to, int64_t to_stride);
  /// Null for a dtype that has none.
  const RowFormat* (*row_format)(int32_t dtype);
};

inline const Kernels& kernels_for(const FerruleContext& context) {
  return *context.kernels.gemm_kernels;
}

}  // namespace ferrule::highway::gemm
