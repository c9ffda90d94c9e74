// Pooling works on a few planes at a time, or on a band of a large one, copied with its padding
// into a grid. The grid has one phase for each row and column modulo the stride. Neighbouring
// windows then have neighbouring elements, so one flat loop fills its vectors at any plane size.
#pragma once

#include "runtime/context.hpp"

namespace ferrule::highway {

/// The most floats by which a vector may reach past the end of a row.
constexpr int64_t kPoolSlack = 16;

/// The height or the width. A cell is `stride` padded elements, and window i starts at cell i.
struct PoolAxis {
  PoolAxis(const FerrulePoolAttrs& attrs, int axis, const FerruleTensor& x, const FerruleTensor& y);

  /// The elements of x in these cells.
  Interval elements(Interval of_cells) const;
  /// This axis's factor of an average's divisor.
  float divisor(int64_t window) const {
    const int64_t first = window * stride - padding;
    return static_cast<float>(std::min(first + kernel, extent + counted_padding) -
                              std::max(first, -counted_padding));
  }

  int64_t extent;
  int64_t windows;
  int64_t kernel;
  int64_t stride;
  int64_t padding;
  int64_t counted_padding;
  int64_t dilation;
  int64_t reach;  ///< How many cells a window covers after its first.
  int64_t cells;
};

/// One task's work. With several planes it has all of their rows.
struct PoolPiece {
  Interval planes;
  Interval windows;     ///< Rows of y. The grid starts at the first one's cell.
  Interval read_rows;   ///< Rows of x that lie in the grid.
  Interval owned_rows;  ///< Rows of x whose gradient this piece writes.
  int64_t positions;    ///< The length of the flat loop over its windows.
};

/// One thread's part of the workspace.
struct PoolScratch {
  float* grid;
  float* dense;    ///< The piece's rows of one operand, as contiguous f32.
  float* results;  ///< One for each position.
  int32_t* argmax;
};

class PoolGrid {
 public:
  explicit PoolGrid(const FerruleCall& call);

  /// Kernel::supports for the four pooling ops.
  static bool supports(const FerruleContext& context, const FerruleCall& call,
                       uint64_t& workspace_bytes);

  /// Runs `task(piece, scratch)` for every piece, after filling the tables.
  template <class Task>
  FerruleStatus for_each_piece(const FerruleContext& context, const Task& task) const {
    const int64_t count = divide_up(planes_, piece_planes_) * bands_;
    if (count == 0) return FERRULE_OK;
    fill_tables();
    parallel_ranges(context, count, kPiecesPerTask,
                    [&](int64_t begin, int64_t end, uint32_t worker) {
                      for (int64_t i = begin; i < end; ++i) task(piece(i), scratch(worker));
                    });
    return FERRULE_OK;
  }

  int64_t tap_count() const { return height.kernel * width.kernel; }
  /// Where each element of the first window lies in the grid, in row-major order.
  const int64_t* taps() const { return static_cast<const int64_t*>(workspace_); }
  /// width.divisor() of each window, and then ones.
  const float* column_divisors() const {
    return reinterpret_cast<const float*>(taps() + tap_count());
  }

  /// Where a padded row or column, counted from the grid's first, lies in the grid.
  int64_t row_offset(int64_t row) const {
    return row % height.stride * width.stride * phase_size + row / height.stride * width.cells;
  }
  int64_t column_offset(int64_t column) const {
    return column % width.stride * phase_size + column / width.stride;
  }

  PoolAxis height;
  PoolAxis width;
  int64_t plane_size = 0;  ///< Of one plane in one phase.
  int64_t phase_size = 0;
  int64_t size = 0;

 private:
  static constexpr int64_t kPiecesPerTask = 4;

  PoolGrid(const FerruleCall& call, bool is_gradient);

  PoolPiece piece(int64_t index) const;
  PoolScratch scratch(int64_t worker) const;
  void fill_tables() const;
  int64_t table_bytes() const;
  int64_t results_size() const { return round_up(phase_size + kPoolSlack, kPoolSlack); }
  int64_t scratch_size() const { return 2 * size + 2 * results_size(); }

  void* workspace_;
  int64_t planes_;
  int64_t overlap_;  ///< Rows of windows before a band that reach into it, for a gradient.
  int64_t piece_planes_ = 1;
  int64_t band_cells_ = 0;
  int64_t bands_ = 1;
};

/// Some rows of some planes of an image, as contiguous f32.
class PlaneRows {
 public:
  /// Uses `scratch` unless the image itself is contiguous f32.
  PlaneRows(const FerruleContext& context, const FerruleTensor& image, Interval planes,
            Interval rows, float* scratch);

  float* begin() const { return data_; }
  float* end() const { return data_ + planes_.size() * rows_.size() * image_.shape[3]; }
  /// Brings the image's values here.
  void load() const;
  /// Puts the values from here into the image.
  void store() const;

 private:
  template <class Move>
  void for_each_tile(const Move& move) const;

  const FerruleContext& context_;
  const FerruleTensor& image_;
  Interval planes_;
  Interval rows_;
  bool in_place_;
  float* data_;
};

}  // namespace ferrule::highway
