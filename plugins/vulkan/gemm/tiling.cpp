#include "gemm/tiling.hpp"

#include <algorithm>

#include "common/tensors.hpp"

namespace vulkan {
namespace {

/// Vulkan does not say how many cores a device has. This many workgroups occupy a large one.
constexpr int64_t kEnoughTiles = 256;
/// A split shorter than this costs more in partial sums than it gains.
constexpr int64_t kLeastSplitDepth = 256;
/// A longer one would outlast a watchdog, or llvmpipe's limit on a thread's iterations.
constexpr int64_t kMostSplitDepth = 65536;
constexpr int64_t kLongestStage = 32;

struct Tile {
  int64_t rows;
  int64_t columns;

  int64_t count_in(const TiledProduct& product) const {
    return product.batches * ceil_div(product.rows, rows) * ceil_div(product.columns, columns);
  }
};

Tile choose_tile(const TiledProduct& product, const Features& features) {
  const int64_t rows = product.rows <= 16 ? 16 : product.rows <= 32 ? 32 : 64;
  if (product.columns <= 16 && !product.right_is_quantized) return {rows, 16};
  const Tile wide{rows, 128};
  const int64_t line_bytes = product.right_is_quantized ? 128 : 64;
  const bool fits = (wide.rows + wide.columns) * line_bytes <= features.shared_bytes;
  const bool pays = product.columns > 64 && wide.count_in(product) >= kEnoughTiles;
  return fits && pays ? wide : Tile{rows, 64};
}

int64_t choose_split_depth(int64_t depth, int64_t tiles) {
  const int64_t splits = std::max<int64_t>(kEnoughTiles / tiles, 1);
  const int64_t share = ceil_div(ceil_div(depth, splits), kLongestStage) * kLongestStage;
  return std::clamp(share, kLeastSplitDepth, kMostSplitDepth);
}

}  // namespace

void multiply_in_tiles(Encoder& encoder, const TiledProduct& product,
                       const std::function<void(Launch, const Tiling&)>& dispatch) {
  const Tile tile = choose_tile(product, encoder.features());
  const int64_t tiles = tile.count_in(product);
  const int64_t split_depth = choose_split_depth(product.depth, tiles);
  const int64_t splits = std::max<int64_t>(ceil_div(product.depth, split_depth), 1);
  const int64_t results = product.batches * product.rows * product.columns;

  Tiling tiling{.batches = static_cast<uint32_t>(product.batches),
                .rows = static_cast<uint32_t>(product.rows),
                .columns = static_cast<uint32_t>(product.columns),
                .depth = static_cast<uint32_t>(product.depth),
                .row_tiles = static_cast<uint32_t>(ceil_div(product.rows, tile.rows)),
                .column_tiles = static_cast<uint32_t>(ceil_div(product.columns, tile.columns)),
                .splits = static_cast<uint32_t>(splits),
                .split_depth = static_cast<uint32_t>(split_depth)};
  Launch launch{.groups = tiles * splits,
                .work = static_cast<double>(tiles * tile.rows * tile.columns) *
                        static_cast<double>(product.depth + kLongestStage)};
  launch.constants[8] = tile.rows / 8;
  launch.constants[9] = tile.columns / 16;
  launch.constants[10] = product.left_along_depth;
  launch.constants[11] = product.right_along_depth;
  if (splits == 1) return dispatch(launch, tiling);

  const FerruleTensor partial_sums = encoder.scratch(FERRULE_F32, {splits, results});
  tiling.partial_sums = encoder.write(partial_sums);
  dispatch(launch, tiling);

  tiling.partial_sums = encoder.read(partial_sums);
  tiling.adds_splits = 1;
  launch.groups = ceil_div(results, kThreads);
  launch.work = static_cast<double>(splits * results);
  dispatch(launch, tiling);
}

}  // namespace vulkan
