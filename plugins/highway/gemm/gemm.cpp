// A packed block of the right operand stays in the L2 cache while strips of the left operand pass
// over it, each through all of the block's panels.
#include "gemm/gemm.hpp"

#include <array>
#include <numeric>

namespace ferrule::highway::gemm {
namespace {

constexpr int64_t kStagedFloats = int64_t{64} * 1024;
/// Fewer multiply-adds than this take no longer than waking a thread.
constexpr double kWorkPerThread = 256 * 1024;

/// The size of a block of the right operand. CPUs with 512-bit vectors have 1 MiB of L2 or more.
int64_t right_floats(const Kernels& kernels) { return (kernels.lanes >= 16 ? 128 : 64) * 1024; }

int64_t round_down(int64_t value, int64_t multiple) { return value / multiple * multiple; }

/// The largest block, which depends on the shape alone, and where a thread's scratch holds it.
struct Layout {
  Layout(const Kernels& kernels, const Shape& shape) {
    const int64_t panel = kernels.tile_columns;
    const int64_t all_columns = round_up(shape.columns, panel);
    // Depth saves passes over the result, and width saves passes over the left operand.
    const int64_t deepest = std::min(shape.max_block_depth,
                                     right_floats(kernels) / std::min<int64_t>(all_columns, 256));
    const int64_t all_depth = std::max<int64_t>(shape.depth, 1);
    depth = std::min(all_depth, round_up(divide_up(all_depth, divide_up(all_depth, deepest)), 16));
    depth = std::min(depth, shape.max_block_depth);
    // A left operand that stays in the cache is cheap to pass over, and needs the room.
    const bool caches_left = shape.packed_left_rows == 0 && shape.rows >= 4 * kTileRows &&
                             shape.rows * depth <= right_floats(kernels);
    const int64_t block_floats = right_floats(kernels) / (caches_left ? 4 : 1);
    columns = std::clamp(round_down(block_floats / depth, panel), panel, all_columns);
    rows = round_up(shape.rows, kTileRows);
    if (shape.staged) {
      columns = std::min(columns, std::max<int64_t>(round_down(kStagedFloats / rows, panel), 128));
      rows = std::min(rows, round_up(kStagedFloats / columns, kTileRows));
    }
    left_stride = odd_lines(depth);
    right_start = round_up(depth * 2, kLineFloats);  // After the offsets.
    left_start = right_start + round_up(depth * columns, kLineFloats);
    staged_start = left_start + shape.packed_left_rows * left_stride;
    floats = staged_start + (shape.staged ? round_up(rows * columns, kLineFloats) : 0);
  }

  int64_t rows;
  int64_t columns;
  int64_t depth;
  int64_t left_stride;
  int64_t right_start;
  int64_t left_start;
  int64_t staged_start;
  int64_t floats;
};

/// The result, cut into tasks of about one size that the threads can share evenly.
struct Grid {
  Grid(const Kernels& kernels, const Shape& shape, const Layout& layout, int64_t threads) {
    int64_t row_parts = divide_up(shape.rows, layout.rows);
    int64_t column_parts = divide_up(shape.columns, layout.columns);
    const auto is_uneven = [&] {
      const int64_t count = shape.batches * row_parts * column_parts;
      return count % threads != 0 && count < 8 * threads;
    };
    while (is_uneven()) {
      // Cutting rows packs the right operand again, so columns are cut while they are wide.
      const int64_t width = shape.columns / (column_parts + 1);
      const int64_t height = shape.rows / (row_parts + 1);
      if (width >= kernels.tile_columns && 4 * width >= height) {
        ++column_parts;
      } else if (height >= kTileRows) {
        ++row_parts;
      } else {
        break;
      }
    }
    rows = round_up(divide_up(shape.rows, row_parts), kTileRows);
    columns = round_up(divide_up(shape.columns, column_parts), kernels.lanes);
    // Whole panels are faster, unless they leave the last task much shorter.
    const int64_t whole_panels = round_up(columns, kernels.tile_columns);
    if (threads == 1 || (whole_panels - columns) * 16 <= columns || column_parts >= 8 * threads) {
      columns = whole_panels;
    }
    row_tasks = divide_up(shape.rows, rows);
    column_tasks = divide_up(shape.columns, columns);
  }

  int64_t rows;
  int64_t columns;
  int64_t row_tasks;
  int64_t column_tasks;
};

bool is_empty(const Shape& shape) {
  return shape.batches == 0 || shape.rows == 0 || shape.columns == 0;
}

/// One thread's work on a block of the result.
struct Task {
  void run(Block block) const {
    Result result = product.result(block.batch);
    if (result.row_bias != nullptr) result.row_bias += block.rows.begin;
    if (result.column_bias != nullptr) result.column_bias += block.columns.begin;
    if (shape.staged) {
      result.data = scratch + layout.staged_start;
      result.row_stride = round_up(block.columns.count, kernels.lanes);
    } else {
      result.data += block.rows.begin * result.row_stride + block.columns.begin;
    }
    const Range all_depth = {0, shape.depth};
    int64_t first = 0;
    do {  // Once even with no depth, to write the bias.
      block.depth = all_depth.from(first, layout.depth);
      add_block(block, result);
      first += layout.depth;
    } while (first < shape.depth);
    if (shape.staged) product.store(block, result.data, result.row_stride);
  }

  Panels pack_right(const Block& block) const {
    const int64_t padded = round_up(block.columns.count, kernels.lanes);
    const int64_t width = std::min(padded, kernels.tile_columns);
    const PanelScratch panels = {scratch + layout.right_start, width, width * block.depth.count};
    if (padded != block.columns.count) {
      // Leftovers in the unused lanes could be denormals, which are slow.
      static constexpr std::array<float, kLineFloats> kZeros{};
      const int64_t last = padded - kernels.lanes;
      kernels.copy(kZeros.data(), 0, block.depth.count, kernels.lanes,
                   panels.data + last / width * panels.panel_stride + last % width, width);
    }
    return product.right(block, panels);
  }

  void add_block(const Block& block, const Result& result) const {
    const bool has_depth = block.depth.count != 0;
    const Panels panels = has_depth ? pack_right(block) : Panels{};
    const LeftScratch left_scratch = {scratch + layout.left_start, layout.left_stride,
                                      reinterpret_cast<int64_t*>(scratch)};
    const int64_t step = shape.packed_left_rows != 0 ? shape.packed_left_rows : block.rows.count;
    Block part = block;
    for (int64_t done = 0; done < block.rows.count; done += step) {
      part.rows = block.rows.from(block.rows.begin + done, step);
      const Left left = has_depth ? product.left(part, left_scratch) : Left{};
      for (int64_t row = 0; row < part.rows.count; row += kTileRows) {
        Tile tile = {
            .rows = std::min(kTileRows, part.rows.count - row),
            .depth = block.depth.count,
            .left = {left.data + row * left.row_stride, left.row_stride, left.depth_offsets},
            .right = panels.data,
            .right_stride = panels.row_stride,
            .result = result.data + (done + row) * result.row_stride,
            .result_stride = result.row_stride};
        if (block.depth.begin != 0) {
          tile.addend = tile.result;
          tile.addend_stride = tile.result_stride;
        } else {
          tile.addend = result.column_bias;
          if (result.row_bias != nullptr) tile.row_bias = result.row_bias + done + row;
        }
        multiply_strip(kernels, tile, shape.staged ? result.row_stride : block.columns.count,
                       panels.panel_stride);
      }
    }
  }

  const Kernels& kernels;
  const Product& product;
  const Shape& shape;
  const Layout& layout;
  float* scratch;
};

}  // namespace

constexpr std::array<int64_t, kMaxDepth> kConsecutiveOffsets = [] {
  std::array<int64_t, kMaxDepth> offsets{};
  std::iota(offsets.begin(), offsets.end(), 0);
  return offsets;
}();

uint64_t workspace_bytes(const FerruleContext& context, const Shape& shape) {
  if (is_empty(shape)) return 0;
  const Layout layout(kernels_for(context), shape);
  return static_cast<uint64_t>(layout.floats * thread_count(context)) * sizeof(float);
}

void multiply(const FerruleContext& context, const Product& product, void* workspace) {
  const Shape shape = product.shape();
  if (is_empty(shape)) return;
  const Kernels& kernels = kernels_for(context);
  const Layout layout(kernels, shape);
  // Writing an element costs about as much as 16 multiply-adds.
  const double work = static_cast<double>(shape.batches * shape.rows * shape.columns) *
                      static_cast<double>(shape.depth + 16);
  const auto threads = static_cast<int64_t>(
      std::clamp(work / kWorkPerThread, 1.0, static_cast<double>(thread_count(context))));
  const Grid grid(kernels, shape, layout, threads);
  const int64_t per_batch = grid.row_tasks * grid.column_tasks;
  const auto run_task = [&](int64_t index, uint32_t worker) {
    const int64_t row = index % grid.row_tasks * grid.rows;
    const int64_t column = index % per_batch / grid.row_tasks * grid.columns;
    const Task task = {kernels, product, shape, layout,
                       static_cast<float*>(workspace) + worker * layout.floats};
    task.run({.batch = index / per_batch,
              .rows = Range{0, shape.rows}.from(row, grid.rows),
              .columns = Range{0, shape.columns}.from(column, grid.columns)});
  };
  if (threads > 1) return parallel_for(context, shape.batches * per_batch, run_task);
  for (int64_t index = 0; index < shape.batches * per_batch; ++index) run_task(index, 0);
}

}  // namespace ferrule::highway::gemm
