#include "pool/grid.hpp"

#include "runtime/tiles.hpp"

namespace ferrule::highway {
namespace {

/// A grid of this many floats stays in the first-level cache, together with its source.
constexpr int64_t kCachedFloats = 4096;

const FerruleTensor& x_of(const FerruleCall& call, bool is_gradient) {
  return is_gradient ? call.outputs[0] : call.inputs[0];
}

const FerruleTensor& y_of(const FerruleCall& call, bool is_gradient) {
  return x_of(call, !is_gradient);
}

}  // namespace

PoolAxis::PoolAxis(const FerrulePoolAttrs& attrs, int axis, const FerruleTensor& x,
                   const FerruleTensor& y)
    : extent(x.shape[axis + 2]),
      windows(y.shape[axis + 2]),
      kernel(attrs.kernel_size[axis]),
      stride(attrs.stride[axis]),
      padding(attrs.padding[axis]),
      counted_padding(attrs.count_include_pad != 0 ? padding : 0),
      dilation(attrs.dilation[axis]) {
  const int64_t span = dilation * (kernel - 1) + 1;
  const int64_t covered = std::max((windows - 1) * stride + span, padding + extent);
  stride = std::min(stride, covered);
  reach = (span - 1) / stride;
  cells = divide_up(covered, stride);
}

Interval PoolAxis::elements(Interval of_cells) const {
  return {std::clamp<int64_t>(of_cells.begin * stride - padding, 0, extent),
          std::clamp<int64_t>(of_cells.end * stride - padding, 0, extent)};
}

PoolGrid::PoolGrid(const FerruleCall& call)
    : PoolGrid(call,
               call.op == FERRULE_OP_MAX_POOL2D_GRAD || call.op == FERRULE_OP_AVG_POOL2D_GRAD) {}

PoolGrid::PoolGrid(const FerruleCall& call, bool is_gradient)
    : height(attrs_of<FerrulePoolAttrs>(call), 0, x_of(call, is_gradient), y_of(call, is_gradient)),
      width(attrs_of<FerrulePoolAttrs>(call), 1, x_of(call, is_gradient), y_of(call, is_gradient)),
      workspace_(call.workspace),
      planes_(call.outputs[0].shape[0] * call.outputs[0].shape[1]),
      overlap_(is_gradient ? height.reach : 0) {
  const int64_t phases = height.stride * width.stride;
  const int64_t cached_cells = kCachedFloats / (phases * width.cells);
  band_cells_ = std::min(height.cells, std::max(cached_cells, 4 * height.reach + 1));
  bands_ = divide_up(is_gradient ? height.cells : height.windows, band_cells_);
  piece_planes_ = std::max<int64_t>(std::min(cached_cells / height.cells, planes_), 1);
  plane_size = std::min(height.cells, overlap_ + band_cells_ + height.reach) * width.cells;
  // Wider strides are written one element at a time, and so need no slack.
  phase_size = piece_planes_ * plane_size + (width.stride <= 2 ? 2 * kPoolSlack : 0);
  size = round_up(phases * phase_size + kPoolSlack, kPoolSlack);
}

bool PoolGrid::supports(const FerruleContext& context, const FerruleCall& call,
                        uint64_t& workspace_bytes) {
  // An argmax is an i32, and a larger window would not fit in memory with its padding.
  const auto& attrs = attrs_of<FerrulePoolAttrs>(call);
  double window = 1;
  for (const int axis : {0, 1}) {
    window *= static_cast<double>((attrs.kernel_size[axis] - 1) * attrs.dilation[axis] + 1);
  }
  if (window > INT32_MAX || !supports_floats(context, call, workspace_bytes)) return false;
  const PoolGrid grid(call);
  workspace_bytes = grid.table_bytes() + thread_count(context) * grid.scratch_size() * kWideBytes;
  return true;
}

PoolPiece PoolGrid::piece(int64_t index) const {
  const int64_t first_plane = index / bands_ * piece_planes_;
  const Interval planes{first_plane, std::min(planes_, first_plane + piece_planes_)};
  const Interval owned{index % bands_ * band_cells_, (index % bands_ + 1) * band_cells_};
  const int64_t top = std::max<int64_t>(owned.begin - overlap_, 0);
  const Interval windows{top, std::max(top, std::min(owned.end, height.windows))};
  const int64_t last_row = (planes.size() - 1) * plane_size + (windows.size() - 1) * width.cells;
  return {.planes = planes,
          .windows = windows,
          .read_rows = height.elements({top, top + plane_size / width.cells}),
          .owned_rows = height.elements(owned),
          .positions = std::max<int64_t>(last_row + width.windows, 0)};
}

PoolScratch PoolGrid::scratch(int64_t worker) const {
  float* grid = static_cast<float*>(workspace_) + table_bytes() / kWideBytes;
  grid += worker * scratch_size();
  float* results = grid + 2 * size;
  return {grid, grid + size, results, reinterpret_cast<int32_t*>(results + results_size())};
}

int64_t PoolGrid::table_bytes() const {
  return round_up((2 * tap_count() + width.windows + kPoolSlack) * kWideBytes,
                  FERRULE_WORKSPACE_ALIGNMENT);
}

void PoolGrid::fill_tables() const {
  auto* tap = static_cast<int64_t*>(workspace_);
  for (int64_t row = 0; row < height.kernel; ++row) {
    for (int64_t column = 0; column < width.kernel; ++column) {
      *tap++ = row_offset(row * height.dilation) + column_offset(column * width.dilation);
    }
  }
  auto* divisors = reinterpret_cast<float*>(tap);
  for (int64_t i = 0; i < width.windows + kPoolSlack; ++i) {
    divisors[i] = i < width.windows ? width.divisor(i) : 1;
  }
}

PlaneRows::PlaneRows(const FerruleContext& context, const FerruleTensor& image, Interval planes,
                     Interval rows, float* scratch)
    : context_(context),
      image_(image),
      planes_(planes),
      rows_(rows),
      in_place_(wide_row_length(image) >= 0 && rows.size() > 0),
      data_(in_place_ ? data_of<float>(image) +
                            (planes.begin * image.shape[2] + rows.begin) * image.shape[3]
                      : scratch) {}

template <class Move>
void PlaneRows::for_each_tile(const Move& move) const {
  if (in_place_) return;
  const int64_t bytes = ferrule_block_bytes(image_.dtype);
  const int64_t width = image_.shape[3];
  const int64_t tile_rows = std::max<int64_t>(kTileSize / width, 1);
  float* wide = data_;
  for (int64_t plane = planes_.begin; plane < planes_.end; ++plane) {
    const int64_t start =
        plane / image_.shape[1] * image_.strides[0] + plane % image_.shape[1] * image_.strides[1];
    const Block block{data_of<char>(image_) + start * bytes, image_.strides[3] * bytes,
                      image_.strides[2] * bytes};
    for (int64_t row = rows_.begin; row < rows_.end; row += tile_rows) {
      for (int64_t column = 0; column < width; column += kTileSize) {
        const BlockShape shape{std::min(kTileSize, width - column),
                               std::min(tile_rows, rows_.end - row)};
        move(block.from(column, row), shape, wide);
        wide += shape.size();
      }
    }
  }
}

void PlaneRows::load() const {
  for_each_tile([&](const Block& block, BlockShape shape, float* wide) {
    load_tile(context_, image_.dtype, block, shape, wide);
  });
}

void PlaneRows::store() const {
  for_each_tile([&](const Block& block, BlockShape shape, const float* wide) {
    store_tile(context_, image_.dtype, wide, shape, block);
  });
}

}  // namespace ferrule::highway
