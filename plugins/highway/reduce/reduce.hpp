// The driver of every reduction. It cuts the work by shape and strides alone, and combines the
// pieces in order, so a result is the same for any number of threads.
#pragma once

#include "runtime/tiles.hpp"

namespace ferrule::highway {

/// The reduction of some elements. A double holds every f32 and i32 exactly.
struct Partial {
  double value;
  int64_t index;  ///< Of the maximum, for argmax.
};

/// Values arrive as f32 for a float tensor, and as i32 for an integer one.
struct Reducer {
  enum class Kind { kSum, kWrappingSum, kMean, kMax, kArgmax };

  Kind kind;
  Partial (*fold_row)(const void* row, int64_t count);
  /// Folds each column of a block with contiguous rows into an element of `values`, and for argmax
  /// gives its row in `indices`. May be null where the output has one element.
  void (*fold_columns)(const Block& block, BlockShape shape, Tile& values, Tile& indices);
};

/// Long reductions with few outputs are cut into at most this many tasks.
constexpr int64_t kMaxReduceTasks = 16;

/// At most kMaxReduceTasks partials for each output element.
uint64_t reduce_workspace_bytes(const FerruleTensor& input, const FerruleTensor& output);

void reduce(const FerruleContext& context, const FerruleTensor& input, const FerruleTensor& output,
            int64_t dim_mask, const Reducer& reducer, void* workspace);

}  // namespace ferrule::highway
