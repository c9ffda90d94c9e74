#include "elementwise/map.hpp"

#include <hwy/cache_control.h>

#include <cstring>

#include "runtime/streaming.hpp"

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

/// What to do with each row.
struct RowWork {
  void run(void* const* rows, int row_count, int64_t count) const {
    if (streaming == nullptr) {
      function(rows, count, parameters);
      return;
    }
    const auto run_part = [&](RowFunction chosen, int64_t begin, int64_t end) {
      if (begin == end) return;
      void* parts[kMaxOperands];
      for (int i = 0; i < row_count; ++i)
        parts[i] = static_cast<char*>(rows[i]) + begin * kWideBytes;
      chosen(parts, end - begin, parameters);
    };
    const WholeLines lines(rows[row_count - 1], count);
    run_part(function, 0, lines.begin);
    run_part(streaming, lines.begin, lines.end);
    run_part(function, lines.end, count);
  }

  RowFunction function;
  RowFunction streaming;  ///< Null unless this call streams.
  const void* parameters;
};

/// One thread's tiles.
class Stage {
 public:
  Stage(const FerruleContext& context, const Operands& operands, const RowWork& work)
      : context_(context), operands_(operands), work_(work) {}

  void run(const BlockCursor& cursor) {
    const BlockShape shape = cursor.shape();
    void* rows[kMaxOperands];
    for (int i = 0; i < operands_.count; ++i) {
      const Block block = cursor.block(i);
      const bool in_place = is_wide_row(operands_.tensors[i]->dtype, block, shape);
      rows[i] = in_place ? block.data : tiles_[i].bytes;
      if (!in_place && i < operands_.input_count) load(i, block, shape);
    }
    work_.run(rows, operands_.count, shape.size());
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
  const RowWork& work_;
  const char* loaded_from_[kMaxOperands] = {};
  int64_t loaded_size_[kMaxOperands] = {};
};

/// Whether every element is the same wide value, as for a number in `x + 1`.
bool is_wide_scalar(const FerruleTensor& tensor) {
  for (int64_t dim = tensor.rank; dim-- > 0;) {
    if (tensor.strides[dim] != 0) return false;
  }
  return is_wide(tensor.dtype);
}

/// Whether the input lies as the wide `output` does.
bool is_wide_like(const FerruleTensor& input, const FerruleTensor& output) {
  for (int64_t dim = output.rank; dim-- > 0;) {
    if (input.strides[dim] != output.strides[dim]) return false;
  }
  return input.dtype == output.dtype || is_wide(input.dtype);
}

/// Of a tensor that is not empty.
char* first_element(const FerruleTensor& tensor) {
  return static_cast<char*>(tensor.buffer) + tensor.byte_offset;
}

void repeat(const void* value, int64_t count, Tile& tile) {
  constexpr int64_t kChunk = 8;  // A fixed count, which the compiler turns into vector stores.
  uint32_t bits = 0;
  std::memcpy(&bits, value, sizeof(bits));
  for (int64_t done = 0; done < count; done += kChunk) {
    std::fill_n(tile.as<uint32_t>() + done, kChunk, bits);
  }
}

}  // namespace

FerruleStatus map_rows(const FerruleContext& context, const FerruleCall& call, RowFunction function,
                       const void* parameters, int64_t grain, RowFunction streaming) {
  const Operands operands(call);
  const IndexSpace space(operands.tensors, operands.count, operands.input_count);
  if (space.size == 0) return FERRULE_OK;
  const BlockShape shape = block_shape(operands, space, grain);
  const int64_t count = space.block_count(shape);
  const bool streams =
      streaming != nullptr && shape.size() >= kShortestStream && should_stream(call);
  const RowWork work{function, streams ? streaming : nullptr, parameters};
  const auto run_blocks = [&](int64_t begin, int64_t end) {
    Stage stage(context, operands, work);
    BlockCursor cursor(space, shape, begin);
    for (int64_t i = begin; i < end; ++i, cursor.advance()) stage.run(cursor);
    if (streams) hwy::FlushStream();
  };
  if (space.size < 2 * grain) {
    run_blocks(0, count);
  } else {
    parallel_ranges(context, count, std::max<int64_t>(1, grain * count / space.size), run_blocks);
  }
  return FERRULE_OK;
}

template <int kInputs>
FerruleStatus map_to_one(const FerruleContext& context, const FerruleCall& call,
                         RowFunction function, const void* parameters, int64_t grain,
                         RowFunction streaming) {
  const FerruleTensor& output = call.outputs[0];
  const int64_t length = wide_row_length(output);
  if (length <= 0 || length >= 2 * grain) {
    return map_rows(context, call, function, parameters, grain, streaming);
  }
  void* rows[kInputs + 1];
  Tile repeated[std::max(kInputs, 1)];
#pragma GCC unroll 4
  for (int i = 0; i < kInputs; ++i) {
    const FerruleTensor& input = call.inputs[i];
    rows[i] = first_element(input);
    if (HWY_LIKELY(is_wide_like(input, output))) continue;
    if (kInputs == 1 || length > kTileSize || !is_wide_scalar(input)) {
      return map_rows(context, call, function, parameters, grain, streaming);
    }
    repeat(rows[i], length, repeated[i]);
    rows[i] = &repeated[i];
  }
  rows[kInputs] = first_element(output);
  function(rows, length, parameters);
  return FERRULE_OK;
}

template decltype(map_to_one<0>) map_to_one<0>;
template decltype(map_to_one<1>) map_to_one<1>;
template decltype(map_to_one<2>) map_to_one<2>;
template decltype(map_to_one<3>) map_to_one<3>;

bool supports_float_result(const FerruleContext& /*context*/, const FerruleCall& call,
                           uint64_t& /*workspace_bytes*/) {
  return is_float(call.outputs[0].dtype);
}

bool supports_plain_result(const FerruleContext& /*context*/, const FerruleCall& call,
                           uint64_t& /*workspace_bytes*/) {
  return is_plain(call.outputs[0].dtype);
}

}  // namespace ferrule::highway
