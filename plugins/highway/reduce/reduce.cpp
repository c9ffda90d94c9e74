#include "reduce/reduce.hpp"

#include <cmath>
#include <limits>

namespace ferrule::highway {
namespace {

using Kind = Reducer::Kind;
enum Operand { kInput, kOutput, kOperandCount };

/// The most outputs that one task works on together.
constexpr int64_t kMaxWidth = 512;
/// Columns move from f32 into doubles after this many rows, which bounds a sum's error.
constexpr int64_t kRowsPerFold = 32;

bool seeks_maximum(Kind kind) { return kind == Kind::kMax || kind == Kind::kArgmax; }

inline void merge(Kind kind, Partial& total, Partial later) {
  if (seeks_maximum(kind)) {
    if (!(later.value <= total.value) && !std::isnan(total.value)) total = later;
  } else if (kind == Kind::kWrappingSum) {
    total.value = static_cast<int32_t>(static_cast<int64_t>(total.value + later.value));
  } else {
    total.value += later.value;
  }
}

/// Turns `count` totals, each over `reduced_size` elements, into wide results.
inline void finish(Kind kind, int32_t dtype, const Partial* totals, int64_t count,
                   int64_t reduced_size, void* results) {
  if (is_float(dtype)) {
    const double scale = kind == Kind::kMean ? 1 / static_cast<double>(reduced_size) : 1;
    for (int64_t i = 0; i < count; ++i) {
      static_cast<float*>(results)[i] = static_cast<float>(totals[i].value * scale);
    }
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    static_cast<int32_t*>(results)[i] = kind == Kind::kArgmax
                                            ? static_cast<int32_t>(totals[i].index)
                                            : static_cast<int32_t>(totals[i].value);
  }
}

/// Outputs are taken in groups of neighbours. With few groups, the reduced elements are cut into
/// parts as well.
class Reduction {
 public:
  Reduction(const FerruleContext& context, const FerruleTensor* const* operands, int64_t dim_mask,
            const Reducer& reducer)
      : context_(context),
        reducer_(reducer),
        input_dtype_(operands[kInput]->dtype),
        output_dtype_(operands[kOutput]->dtype),
        kept_(operands, kOperandCount, kInput, ~dim_mask),
        reduced_(operands, 1, kInput, dim_mask) {
    const int64_t kept_stride = kept_.dims[0].strides[kInput];
    const int64_t reduced_stride = reduced_.dims[0].strides[kInput];
    by_columns_ = kept_.size > 1 && (kept_stride < reduced_stride || reduced_.size == 1);
    const int64_t neighbours = std::max<int64_t>(1, kept_.dims[0].extent);
    if (by_columns_) {
      const bool in_place = is_wide(input_dtype_) && kept_stride == kWideBytes;
      group_ = {std::min(neighbours, in_place ? kMaxWidth : kTileSize / 8), 1};
      piece_ = {in_place ? kRowsPerFold : std::min(kRowsPerFold, kTileSize / group_.columns), 1};
    } else {
      const bool in_place = is_wide(input_dtype_) && reduced_stride == kWideBytes;
      const int64_t lines = kCheapGrain / std::max<int64_t>(1, reduced_.size);
      group_ = {std::clamp<int64_t>(lines, 1, std::min(neighbours, kMaxWidth)), 1};
      piece_ = in_place && reduced_.dims[0].extent > kTileSize ? BlockShape{kCheapGrain, 1}
                                                               : tile_shape(reduced_);
    }
    piece_count_ = reduced_.block_count(piece_);
  }

  void run(Partial* workspace) const {
    if (kept_.size == 0) return;
    const int64_t groups = kept_.block_count(group_);
    const int64_t parts = std::min({kMaxReduceTasks / groups, piece_count_,
                                    kept_.size * reduced_.size / groups / kCheapGrain});
    if (parts > 1) {
      run_in_parts(groups, parts, workspace);
      return;
    }
    const int64_t grain = divide_up(kCheapGrain, std::max<int64_t>(1, reduced_.size));
    parallel_blocks(context_, kept_, group_, grain, [&](const BlockCursor& group) {
      Partial totals[kMaxWidth];
      fold(group, 0, piece_count_, totals);
      store(group, totals);
    });
  }

 private:
  void run_in_parts(int64_t groups, int64_t parts, Partial* partials) const {
    const int64_t width = group_.columns;
    parallel_for(context_, groups * parts, [&](int64_t task, uint32_t /*worker*/) {
      const int64_t part = task % parts;
      // On the stack, so that tasks do not keep writing to one cache line.
      Partial totals[kMaxWidth];
      const BlockCursor group(kept_, group_, task / parts);
      fold(group, piece_count_ * part / parts, piece_count_ * (part + 1) / parts, totals);
      std::copy_n(totals, group.shape().columns, partials + task * width);
    });
    BlockCursor group(kept_, group_, 0);
    for (int64_t i = 0; i < groups; ++i, group.advance()) {
      Partial* totals = partials + i * parts * width;
      for (int64_t part = 1; part < parts; ++part) {
        for (int64_t column = 0; column < group.shape().columns; ++column) {
          merge(reducer_.kind, totals[column], totals[part * width + column]);
        }
      }
      store(group, totals);
    }
  }

  /// Reduces the pieces in [begin, end) for each output of the group.
  void fold(const BlockCursor& group, int64_t begin, int64_t end, Partial* totals) const {
    const int64_t width = group.shape().columns;
    const double identity =
        seeks_maximum(reducer_.kind) ? -std::numeric_limits<double>::infinity() : 0;
    std::fill_n(totals, width, Partial{identity, 0});
    const Block starts = group.block(kInput);
    BlockCursor piece(reduced_, piece_, begin);
    for (int64_t i = begin; i < end; ++i, piece.advance()) {
      if (by_columns_) {
        fold_columns(starts, width, piece, totals);
      } else {
        fold_rows(starts, width, piece, totals);
      }
    }
  }

  void fold_rows(const Block& starts, int64_t width, const BlockCursor& piece,
                 Partial* totals) const {
    const BlockShape shape = piece.shape();
    Block block = piece.block(kInput);
    block.data = starts.data + piece.offset(kInput);
    Tile tile;
    for (int64_t i = 0; i < width; ++i, block.data += starts.column_stride) {
      Partial partial =
          reducer_.fold_row(wide_row(context_, input_dtype_, block, shape, tile), shape.size());
      partial.index += piece.first_column();
      merge(reducer_.kind, totals[i], partial);
    }
  }

  void fold_columns(const Block& starts, int64_t width, const BlockCursor& piece,
                    Partial* totals) const {
    const BlockShape shape{width, piece.shape().columns};
    Block block{starts.data + piece.offset(kInput), starts.column_stride,
                reduced_.dims[0].strides[kInput]};
    Tile staged;
    if (!is_wide(input_dtype_) || block.column_stride != kWideBytes) {
      load_tile(context_, input_dtype_, block, shape, &staged);
      block = {staged.bytes, kWideBytes, width * kWideBytes};
    }
    Tile values;
    Tile indices;
    reducer_.fold_columns(block, shape, values, indices);

    const Kind kind = reducer_.kind;
    const bool has_floats = is_float(input_dtype_);
    if (has_floats && !seeks_maximum(kind)) {  // The common case gets a loop without branches.
      for (int64_t i = 0; i < width; ++i) totals[i].value += values.as<float>()[i];
      return;
    }
    for (int64_t i = 0; i < width; ++i) {
      const double value = has_floats ? double{values.as<float>()[i]} : values.as<int32_t>()[i];
      const int64_t row = kind == Kind::kArgmax ? indices.as<int32_t>()[i] : 0;
      merge(kind, totals[i], {value, piece.first_column() + row});
    }
  }

  void store(const BlockCursor& group, const Partial* totals) const {
    const BlockShape shape = group.shape();
    Tile results;
    finish(reducer_.kind, output_dtype_, totals, shape.columns, reduced_.size, &results);
    store_tile(context_, output_dtype_, &results, shape, group.block(kOutput));
  }

  const FerruleContext& context_;
  const Reducer& reducer_;
  int32_t input_dtype_;
  int32_t output_dtype_;
  IndexSpace kept_;
  IndexSpace reduced_;
  bool
      by_columns_;  ///< Whether vectors run across the outputs, and not along the reduced elements.
  BlockShape group_;
  BlockShape piece_;
  int64_t piece_count_;
};

}  // namespace

uint64_t reduce_workspace_bytes(const FerruleTensor& input, const FerruleTensor& output) {
  if (ferrule_element_count(&input) < 2 * kCheapGrain) return 0;
  return kMaxReduceTasks * std::min(ferrule_element_count(&output), kMaxWidth) * sizeof(Partial);
}

void reduce(const FerruleContext& context, const FerruleTensor& input, const FerruleTensor& output,
            int64_t dim_mask, const Reducer& reducer, void* workspace) {
  // A small contiguous tensor that reduces to one value skips all planning.
  const int64_t length = wide_row_length(input);
  if (length > 0 && length <= kCheapGrain && wide_row_length(output) == 1) {
    const Partial total = reducer.fold_row(ferrule_data(&input), length);
    finish(reducer.kind, output.dtype, &total, 1, length, ferrule_data(&output));
    return;
  }
  const FerruleTensor* operands[] = {&input, &output};
  Reduction(context, operands, dim_mask, reducer).run(static_cast<Partial*>(workspace));
}

}  // namespace ferrule::highway
