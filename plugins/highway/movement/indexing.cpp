// gather, index_select and scatter_add. They wait on memory, so every target shares their loops.
#include <atomic>
#include <cinttypes>
#include <cstring>

#include "runtime/registrar.hpp"
#include "runtime/tiles.hpp"

namespace ferrule::highway {
namespace {

// The operands of each op: the index, the tensor of its shape, and the tensor that it points into.
enum Operand { kIndex, kValues, kIndexed, kOperandCount };

constexpr int64_t kIndexingGrain = 16384;

/// The dimension that indices select from. It keeps a bad index for the error message.
class IndexedDim {
 public:
  IndexedDim(const FerruleTensor& tensor, int64_t dim)
      : extent_(tensor.shape[dim]),
        stride_(tensor.strides[dim] * ferrule_block_bytes(tensor.dtype)),
        dim_(dim) {}

  /// The byte offset for the index at `address`, or -1 if that is out of range.
  int64_t offset(const char* address) {
    const int32_t index = *reinterpret_cast<const int32_t*>(address);
    if (index >= 0 && index < extent_) return index * stride_;
    bad_index_.store(index, std::memory_order_relaxed);
    return -1;
  }

  FerruleStatus status(FerruleError* error) const {
    if (bad_index_ == kNone) return FERRULE_OK;
    return invalid_argument(
        error, "index %" PRId64 " is out of range for dimension %" PRId64 " of size %" PRId64,
        bad_index_.load(), dim_, extent_);
  }

 private:
  static constexpr int64_t kNone = INT64_MIN;

  int64_t extent_;
  int64_t stride_;
  int64_t dim_;
  std::atomic<int64_t> bad_index_ = kNone;
};

template <int64_t kBytes>
void gather_row(const BlockCursor& cursor, IndexedDim& dim) {
  const Block index = cursor.block(kIndex);
  const Block output = cursor.block(kValues);
  Block source = cursor.block(kIndexed);
  const BlockShape shape = cursor.shape();
  if (index.column_stride == 0) {  // One index for the whole row, as in an embedding.
    const int64_t offset = dim.offset(index.data);
    if (offset < 0) return;
    source.data += offset;
    copy_block(source, output, shape, kBytes);
    return;
  }
  for (int64_t i = 0; i < shape.columns; ++i) {
    const int64_t offset = dim.offset(index.data + i * index.column_stride);
    if (offset < 0) return;
    std::memcpy(output.data + i * output.column_stride,
                source.data + i * source.column_stride + offset, kBytes);
  }
}

/// Copies a block whose indices are valid, and select slices `slice_stride` bytes apart. kBytes is
/// `bytes` where that is known at compile time, and otherwise 0.
template <int64_t kBytes>
void select_block(const BlockCursor& cursor, int64_t slice_stride, int64_t bytes) {
  const Block index = cursor.block(kIndex);
  const Block output = cursor.block(kValues);
  const Block source = cursor.block(kIndexed);
  const BlockShape shape = cursor.shape();
  const auto selected = [=](int64_t column, int64_t row) {
    Block from = source.from(column, row);
    from.data += *reinterpret_cast<const int32_t*>(index.from(column, row).data) * slice_stride;
    return from;
  };
  for (int64_t row = 0; row < shape.rows; ++row) {
    if (index.column_stride == 0) {
      copy_block(selected(0, row), output.from(0, row), {shape.columns, 1}, bytes);
      continue;
    }
    for (int64_t column = 0; column < shape.columns; ++column) {
      std::memcpy(output.from(column, row).data, selected(column, row).data,
                  kBytes != 0 ? kBytes : bytes);
    }
  }
}

/// Adds f32 `values` into f32 `sums`. A task owns whole lines along `dim` and adds in index order,
/// so the result is the same for any number of threads.
FerruleStatus add_at_indices(const FerruleContext& context, const FerruleCall& call,
                             const FerruleTensor& values, const FerruleTensor& sums) {
  const FerruleTensor& index = call.inputs[1];
  const int64_t dim = attrs_of<FerruleDimAttrs>(call).dim;
  const int64_t length = index.shape[dim];
  if (length == 0) return FERRULE_OK;
  const FerruleTensor* operands[] = {&index, &values, &sums};
  const IndexSpace lines(operands, kOperandCount, kIndexed, ~(int64_t{1} << dim));
  IndexedDim indexed(sums, dim);

  constexpr int64_t kNeighbouringLines = 256;
  const BlockShape shape{lines.dims[0].strides[kIndexed] == kWideBytes ? kNeighbouringLines : 1, 1};
  const auto add_lines = [&](const BlockCursor& cursor) {
    Block from_index = cursor.block(kIndex);
    Block from = cursor.block(kValues);
    const Block to = cursor.block(kIndexed);
    const int64_t columns = cursor.shape().columns;
    for (int64_t step = 0; step < length; ++step) {
      for (int64_t i = 0; i < columns; ++i) {
        const int64_t offset = indexed.offset(from_index.data + i * from_index.column_stride);
        if (offset < 0) return;
        *reinterpret_cast<float*>(to.data + i * to.column_stride + offset) +=
            *reinterpret_cast<const float*>(from.data + i * from.column_stride);
      }
      from_index.data += index.strides[dim] * kWideBytes;
      from.data += values.strides[dim] * kWideBytes;
    }
  };
  parallel_blocks(context, lines, shape, divide_up(kIndexingGrain, length), add_lines);
  return indexed.status(call.error);
}

void cast(const FerruleContext& context, const FerruleTensor& from, const FerruleTensor& to) {
  const FerruleCall call{.struct_size = sizeof(FerruleCall),
                         .op = FERRULE_OP_CAST,
                         .input_count = 1,
                         .output_count = 1,
                         .inputs = &from,
                         .outputs = &to};
  context.kernels[FERRULE_OP_CAST].run(context, call);
}

FerruleStatus run_gather(const FerruleContext& context, const FerruleCall& call) {
  const int64_t dim = attrs_of<FerruleDimAttrs>(call).dim;
  IndexedDim indexed(call.inputs[0], dim);
  FerruleTensor line_starts = call.inputs[0];
  line_starts.strides[dim] = 0;
  const FerruleTensor* operands[] = {&call.inputs[1], &call.outputs[0], &line_starts};
  const IndexSpace space(operands, kOperandCount, kValues);

  const int64_t bytes = ferrule_block_bytes(line_starts.dtype);
  const auto gather = bytes == 8   ? gather_row<8>
                      : bytes == 4 ? gather_row<4>
                      : bytes == 2 ? gather_row<2>
                                   : gather_row<1>;
  parallel_blocks(context, space, {kIndexingGrain, 1}, kIndexingGrain,
                  [&](const BlockCursor& cursor) { gather(cursor, indexed); });
  return indexed.status(call.error);
}

bool supports_any_dtype(const FerruleContext& /*context*/, const FerruleCall& call,
                        uint64_t& /*workspace_bytes*/) {
  return ferrule_block_bytes(call.inputs[0].dtype) != 0 && call.inputs[0].layout == 0;
}

FerruleStatus run_index_select(const FerruleContext& context, const FerruleCall& call) {
  const int64_t dim = attrs_of<FerruleDimAttrs>(call).dim;
  const FerruleTensor& x = call.inputs[0];
  const FerruleTensor& list = call.inputs[1];
  IndexedDim indexed(x, dim);
  for (int64_t i = 0; i < list.shape[0]; ++i) {
    const char* address = data_of<char>(list) + i * list.strides[0] * kWideBytes;
    if (indexed.offset(address) < 0) return indexed.status(call.error);
  }

  // The list, broadcast to the output's shape in blocks.
  FerruleTensor index = list;
  index.rank = x.rank;
  for (int64_t i = 0; i < x.rank; ++i) {
    const int64_t block = i == x.rank - 1 ? ferrule_block_elements(x.dtype) : 1;
    index.shape[i] = divide_up(call.outputs[0].shape[i], block);
    index.strides[i] = i == dim ? list.strides[0] : 0;
  }
  FerruleTensor first_slice = x;
  first_slice.strides[dim] = 0;
  const FerruleTensor* operands[] = {&index, &call.outputs[0], &first_slice};
  const IndexSpace space(operands, kOperandCount, kValues);
  if (space.size == 0) return FERRULE_OK;

  const int64_t bytes = ferrule_block_bytes(x.dtype);
  const auto select = bytes == 4   ? select_block<4>
                      : bytes == 2 ? select_block<2>
                      : bytes == 1 ? select_block<1>
                                   : select_block<0>;
  const int64_t grain = kIndexingGrain * kWideBytes / bytes;
  const int64_t columns = std::min(space.dims[0].extent, grain);
  parallel_blocks(
      context, space, {columns, grain / columns}, grain,
      [&](const BlockCursor& cursor) { select(cursor, x.strides[dim] * bytes, bytes); });
  return FERRULE_OK;
}

bool supports_scatter_add(const FerruleContext& /*context*/, const FerruleCall& call,
                          uint64_t& workspace_bytes) {
  const FerruleTensor& output = call.outputs[0];
  if (!is_wide(output.dtype)) {
    workspace_bytes =
        (ferrule_element_count(&output) + ferrule_element_count(&call.inputs[2])) * kWideBytes;
  }
  return is_float(output.dtype);
}

FerruleStatus run_scatter_add(const FerruleContext& context, const FerruleCall& call) {
  const FerruleTensor& output = call.outputs[0];
  if (is_wide(output.dtype)) {
    cast(context, call.inputs[0], output);
    return add_at_indices(context, call, call.inputs[2], output);
  }
  // Narrow floats add up in the workspace, to round once.
  auto* workspace = static_cast<float*>(call.workspace);
  const FerruleTensor sums = contiguous_like(output, FERRULE_F32, workspace);
  const FerruleTensor values =
      contiguous_like(call.inputs[2], FERRULE_F32, workspace + ferrule_element_count(&output));
  cast(context, call.inputs[0], sums);
  cast(context, call.inputs[2], values);
  const FerruleStatus status = add_at_indices(context, call, values, sums);
  cast(context, sums, output);
  return status;
}

const Registrar kRegistrar([](KernelTable& kernels, int64_t /*allowed_targets*/) {
  kernels[FERRULE_OP_GATHER] = {supports_any_dtype, run_gather};
  kernels[FERRULE_OP_INDEX_SELECT] = {supports_any_dtype, run_index_select};
  kernels[FERRULE_OP_SCATTER_ADD] = {supports_scatter_add, run_scatter_add};
});

}  // namespace
}  // namespace ferrule::highway
