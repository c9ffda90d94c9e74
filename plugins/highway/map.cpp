#include "map.hpp"

#include <cstring>

namespace ferrule::highway {
namespace {

/// The operands of one call, inputs first.
struct Operands {
  explicit Operands(const FerruleCall& call) : input_count(static_cast<int>(call.input_count)) {
    for (uint32_t i = 0; i < call.input_count; ++i) tensors[count++] = &call.inputs[i];
    for (uint32_t i = 0; i < call.output_count; ++i) tensors[count++] = &call.outputs[i];
  }

  const FerruleTensor* tensors[kMaxOperands];
  int input_count;
  int count = 0;
};

/// Whole rows where no operand needs a tile, so that row-strided slices run at full speed.
BlockShape block_shape(const Operands& operands, const IndexSpace& space, int64_t grain) {
  const BlockShape tile = tile_shape(space);
  if (tile.columns < kTileSize) return tile;
  for (int i = 0; i < operands.count; ++i) {
    if (!is_wide(operands.tensors[i]->dtype) || space.dims[0].strides[i] != kWideBytes) return tile;
  }
  return {std::min(space.dims[0].extent, grain), 1};
}

/// One thread's tiles.
class Stage {
 public:
  Stage(const FerruleContext& context, const Operands& operands)
      : context_(context), operands_(operands) {}

  void run(const BlockCursor& cursor, RowFunction function, const void* parameters) {
    const BlockShape shape = cursor.shape();
    void* rows[kMaxOperands];
    for (int i = 0; i < operands_.count; ++i) {
      const Block block = cursor.block(i);
      const bool in_place = is_wide_row(operands_.tensors[i]->dtype, block, shape);
      rows[i] = in_place ? block.data : tiles_[i].bytes;
      if (!in_place && i < operands_.input_count) load(i, block, shape);
    }
    function(rows, shape.size(), parameters);
    for (int i = operands_.input_count; i < operands_.count; ++i) {
      if (rows[i] != &tiles_[i]) continue;
      store_tile(context_, operands_.tensors[i]->dtype, rows[i], shape, cursor.block(i));
    }
  }

 private:
  /// A broadcast input offers the same block again and again, so its tile is kept. Blocks that
  /// start at one address differ only in being cut short.
  void load(int input, const Block& block, BlockShape shape) {
    if (loaded_from_[input] == block.data && shape.size() <= loaded_size_[input]) return;
    load_tile(context_, operands_.tensors[input]->dtype, block, shape, &tiles_[input]);
    loaded_from_[input] = block.data;
    loaded_size_[input] = shape.size();
  }

  Tile tiles_[kMaxOperands];
  const FerruleContext& context_;
  const Operands& operands_;
  const char* loaded_from_[kMaxOperands] = {};
  int64_t loaded_size_[kMaxOperands] = {};
};

[[gnu::noinline]] FerruleStatus map_blocks(const FerruleContext& context, const FerruleCall& call,
                                           RowFunction function, const void* parameters,
                                           int64_t grain) {
  const Operands operands(call);
  const IndexSpace space(operands.tensors, operands.count, operands.input_count);
  if (space.size == 0) return FERRULE_OK;
  const BlockShape shape = block_shape(operands, space, grain);
  const int64_t count = space.block_count(shape);
  const auto run_blocks = [&](int64_t begin, int64_t end) {
    Stage stage(context, operands);
    BlockCursor cursor(space, shape, begin);
    for (int64_t i = begin; i < end; ++i, cursor.advance()) stage.run(cursor, function, parameters);
  };
  if (space.size < 2 * grain) {
    run_blocks(0, count);
  } else {
    parallel_ranges(context, count, std::max<int64_t>(1, grain * count / space.size), run_blocks);
  }
  return FERRULE_OK;
}

/// Whether every element is the same wide value, as for a number in `x + 1`.
bool is_wide_scalar(const FerruleTensor& tensor) {
  for (int64_t dim = 0; dim < tensor.rank; ++dim) {
    if (tensor.strides[dim] != 0 && tensor.shape[dim] != 1) return false;
  }
  return is_wide(tensor.dtype);
}

/// Skips planning for a small call whose inputs are contiguous or scalars, and plans any other.
[[gnu::noinline]] FerruleStatus map_with_scalars(const FerruleContext& context,
                                                 const FerruleCall& call, RowFunction function,
                                                 const void* parameters, int64_t grain) {
  const int64_t length = call.output_count == 1 ? wide_row_length(call.outputs[0]) : -1;
  if (length <= 0 || length > kTileSize)
    return map_blocks(context, call, function, parameters, grain);
  void* rows[kMaxOperands];
  Tile repeated;
  bool tile_is_free = true;
  for (uint32_t i = 0; i < call.input_count; ++i) {
    rows[i] = ferrule_data(&call.inputs[i]);
    if (wide_row_length(call.inputs[i]) == length) continue;
    if (!tile_is_free || !is_wide_scalar(call.inputs[i])) {
      return map_blocks(context, call, function, parameters, grain);
    }
    constexpr int64_t kChunk = 8;  // A fixed count, which the compiler turns into vector stores.
    uint32_t bits = 0;
    std::memcpy(&bits, rows[i], sizeof(bits));
    for (int64_t done = 0; done < length; done += kChunk)
      std::fill_n(repeated.as<uint32_t>() + done, kChunk, bits);
    rows[i] = &repeated;
    tile_is_free = false;
  }
  rows[call.input_count] = ferrule_data(&call.outputs[0]);
  function(rows, length, parameters);
  return FERRULE_OK;
}

}  // namespace

FerruleStatus map_rows(const FerruleContext& context, const FerruleCall& call, RowFunction function,
                       const void* parameters, int64_t grain) {
  // Small contiguous calls are common, and skip all planning.
  void* rows[kMaxOperands];
  void** row = rows;
  int64_t length = 0;
  const auto collect = [&](const FerruleTensor* tensor, uint32_t count) {
    for (; count != 0; --count, ++tensor) {
      length = wide_row_length(*tensor);
      if (length <= 0) return false;
      *row++ = static_cast<char*>(tensor->buffer) + tensor->byte_offset;
    }
    return true;
  };
  if (!collect(call.inputs, call.input_count) || !collect(call.outputs, call.output_count) ||
      length >= 2 * grain) {
    return map_with_scalars(context, call, function, parameters, grain);
  }
  function(rows, length, parameters);
  return FERRULE_OK;
}

}  // namespace ferrule::highway
