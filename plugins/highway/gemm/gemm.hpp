// Cache blocking and threading for f32 matrix products. A Product says where the operands come from
// and where the result goes, so a convolution or a compressed weight needs no full-size copy.
#pragma once

#include <cstdint>

#include "gemm/kernels.hpp"

namespace ferrule::highway::gemm {

/// A part of one of the products left [rows, depth] * right [depth, columns].
struct Block {
  int64_t batch;
  Range rows;
  Range columns;
  Range depth;
};

struct Shape {
  int64_t batches = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t max_block_depth = kMaxDepth;
  /// How many rows Product::left copies at once, or 0 if it reads them in place.
  int64_t packed_left_rows = 0;
  /// Whether the result is gathered in scratch and handed to Product::store.
  bool staged = false;
};

/// A block of the right operand, cut into panels of Kernels::tile_columns columns.
template <class Float>
struct PanelsOf {
  Float* data;
  int64_t row_stride;
  int64_t panel_stride;
};
using Panels = PanelsOf<const float>;
using PanelScratch = PanelsOf<float>;

struct LeftScratch {
  /// Room for Shape::packed_left_rows rows.
  float* data;
  int64_t row_stride;
  int64_t* depth_offsets;

  /// The operand that `data` holds, row by row.
  Left as_rows() const { return {data, row_stride, kConsecutiveOffsets.data()}; }
};

struct Result {
  float* data = nullptr;  ///< Unused if the shape is staged.
  int64_t row_stride = 0;
  const float* row_bias = nullptr;
  const float* column_bias = nullptr;  ///< Null if the shape is staged.
};

/// A batch of products. Its functions are called from several threads at once.
class Product {
 public:
  virtual Shape shape() const = 0;
  virtual Left left(const Block& block, const LeftScratch& scratch) const = 0;
  /// Rows must be readable up to a whole number of vectors; the scratch has zeros there.
  virtual Panels right(const Block& block, const PanelScratch& scratch) const = 0;
  virtual Result result(int64_t batch) const = 0;
  virtual void store(const Block& block, const float* staged, int64_t stride) const = 0;

 protected:
  ~Product() = default;
};

/// Fills the scratch by calling `pack(columns, panel)` for each of the block's panels.
template <class Pack>
Panels pack_panels(const Kernels& kernels, Range columns, const PanelScratch& scratch,
                   const Pack& pack) {
  float* panel = scratch.data;
  for (int64_t first = columns.begin; first < columns.end(); first += kernels.tile_columns) {
    pack(columns.from(first, kernels.tile_columns), panel);
    panel += scratch.panel_stride;
  }
  return {scratch.data, scratch.row_stride, scratch.panel_stride};
}

/// Moves `tile` along a strip of `columns` columns, from one panel to the next.
inline void multiply_strip(const Kernels& kernels, Tile& tile, int64_t columns,
                           int64_t panel_stride) {
  for (;;) {
    tile.columns = std::min(columns, kernels.tile_columns);
    kernels.microkernel(tile);
    columns -= tile.columns;
    if (columns == 0) return;
    tile.right += panel_stride;
    tile.result += tile.columns;
    if (tile.addend != nullptr) tile.addend += tile.columns;
  }
}

/// At most 1 MiB for each thread.
uint64_t workspace_bytes(const FerruleContext& context, const Shape& shape);

/// Threads share out rows and columns but never depth, so their number cannot change the result.
void multiply(const FerruleContext& context, const Product& product, void* workspace);

}  // namespace ferrule::highway::gemm
