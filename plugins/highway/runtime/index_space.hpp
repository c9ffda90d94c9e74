// Walks strided tensors of one shape together, in two-dimensional blocks.
#pragma once

#include "runtime/context.hpp"

namespace ferrule::highway {

constexpr int kMaxOperands = 7;

struct BlockShape {
  int64_t columns;  ///< Along the innermost dimension.
  int64_t rows;

  int64_t size() const { return columns * rows; }
};

/// One operand's part of a block. Strides are in bytes.
struct Block {
  char* data;
  int64_t column_stride;
  int64_t row_stride;

  Block from(int64_t column, int64_t row) const {
    return {data + column * column_stride + row * row_stride, column_stride, row_stride};
  }
};

/// The dimensions that several operands share, innermost first and merged where every operand
/// allows it. There are always at least two.
struct IndexSpace {
  struct Dim {
    int64_t extent;
    int64_t strides[kMaxOperands];  ///< In bytes.
  };

  static constexpr int64_t kAllDims = -1;
  static constexpr int kRowMajor = -1;

  /// Takes the dimensions in `dim_mask`, with the first operand's extents, and orders them by the
  /// strides of operand `order_by`.
  IndexSpace(const FerruleTensor* const* operands, int count, int order_by,
             int64_t dim_mask = kAllDims);

  int64_t block_count(BlockShape shape) const;

  int operand_count;
  int rank = 0;
  int64_t size = 1;
  char* data[kMaxOperands];
  Dim dims[FERRULE_MAX_RANK];
};

/// A place in the sequence of blocks that cover a space.
class BlockCursor {
 public:
  BlockCursor(const IndexSpace& space, BlockShape shape, int64_t block_index);

  /// Smaller than the shape that was asked for at the edges of the space.
  BlockShape shape() const {
    return {std::min(shape_.columns, space_.dims[0].extent - position_[0]),
            std::min(shape_.rows, space_.dims[1].extent - position_[1])};
  }

  int64_t first_column() const { return position_[0]; }

  /// In bytes from the operand's first element.
  int64_t offset(int operand) const {
    int64_t bytes = 0;
    for (int dim = 0; dim < space_.rank; ++dim) {
      bytes += position_[dim] * space_.dims[dim].strides[operand];
    }
    return bytes;
  }

  Block block(int operand) const {
    return {space_.data[operand] + offset(operand), space_.dims[0].strides[operand],
            space_.dims[1].strides[operand]};
  }

  void advance() {
    for (int dim = 0; dim < space_.rank; ++dim) {
      position_[dim] += step(dim);
      if (position_[dim] < space_.dims[dim].extent) return;
      position_[dim] = 0;
    }
  }

 private:
  int64_t step(int dim) const { return dim == 0 ? shape_.columns : dim == 1 ? shape_.rows : 1; }

  const IndexSpace& space_;
  BlockShape shape_;
  int64_t position_[FERRULE_MAX_RANK] = {};
};

/// Elements of the cheapest work that are worth handing to another thread.
constexpr int64_t kCheapGrain = 32768;
/// The same for work such as exp.
constexpr int64_t kCostlyGrain = 4096;

/// Runs `task(cursor)` for every block, sharing out about `grain` elements or more at a time.
template <class Task>
void parallel_blocks(const FerruleContext& context, const IndexSpace& space, BlockShape shape,
                     int64_t grain, const Task& task) {
  if (space.size == 0) return;
  const int64_t count = space.block_count(shape);
  parallel_ranges(context, count, divide_up(grain, divide_up(space.size, count)),
                  [&](int64_t begin, int64_t end) {
                    BlockCursor cursor(space, shape, begin);
                    for (int64_t i = begin; i < end; ++i, cursor.advance()) task(cursor);
                  });
}

/// A contiguous tensor at `data` with the shape of `like`.
FerruleTensor contiguous_like(const FerruleTensor& like, int32_t dtype, void* data);

}  // namespace ferrule::highway
