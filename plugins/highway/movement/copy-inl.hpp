// copy, fill and cast.
#include "elementwise/map-inl.hpp"
#include "quant/quant.hpp"
#include "simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::movement {
namespace {

enum Operand { kSource, kDestination, kOperandCount };

/// Copies 32-bit elements from a block whose columns are contiguous to one whose rows are.
void transpose_words(Block source, Block destination, BlockShape shape) {
  BlockShape done{0, 0};
#if HWY_TARGET != HWY_SCALAR
  constexpr int64_t kSide = 4;
  const int64_t from_step = source.column_stride / kWideBytes;
  const int64_t to_step = destination.row_stride / kWideBytes;
  done = {shape.columns / kSide * kSide, shape.rows / kSide * kSide};
  for (int64_t row = 0; row < done.rows; row += kSide) {
    for (int64_t column = 0; column < done.columns; column += kSide) {
      // It only moves bits, so it serves integers too.
      const auto* from = reinterpret_cast<const float*>(source.data) + column * from_step + row;
      auto* to = reinterpret_cast<float*>(destination.data) + row * to_step + column;
      transpose_quad(hn::Full128<float>(), from, from_step, to, to_step);
    }
  }
#endif
  const auto copy_from = [&](int64_t column, int64_t row, BlockShape rest) {
    if (rest.size() == 0) return;
    copy_block(source.from(column, row), destination.from(column, row), rest, kWideBytes);
  };
  copy_from(done.columns, 0, {shape.columns - done.columns, done.rows});
  copy_from(0, done.rows, {shape.columns, shape.rows - done.rows});
}

/// The same tensor with its last extent counted in the dtype's blocks.
FerruleTensor in_dtype_blocks(FerruleTensor tensor) {
  if (tensor.rank > 0) {
    int64_t& extent = tensor.shape[tensor.rank - 1];
    extent = divide_up(extent, ferrule_block_elements(tensor.dtype));
  }
  return tensor;
}

/// If the source is contiguous along an outer dimension, makes that the second and returns true.
bool arrange_transpose(IndexSpace& space, int64_t bytes) {
  if (space.dims[0].strides[kSource] <= bytes) return false;
  for (int dim = 1; dim < space.rank; ++dim) {
    if (space.dims[dim].extent > 1 && space.dims[dim].strides[kSource] == bytes) {
      std::swap(space.dims[1], space.dims[dim]);
      return true;
    }
  }
  return false;
}

bool supports_copy(const FerruleContext& /*context*/, const FerruleCall& call,
                   uint64_t& /*workspace_bytes*/) {
  return ferrule_block_bytes(call.inputs[0].dtype) != 0 && call.inputs[0].layout == 0;
}

FerruleStatus run_copy(const FerruleContext& context, const FerruleCall& call) {
  const FerruleTensor source = in_dtype_blocks(call.inputs[0]);
  const FerruleTensor* operands[] = {&source, &call.outputs[0]};
  IndexSpace space(operands, kOperandCount, kDestination);
  if (space.size == 0) return FERRULE_OK;
  const int64_t bytes = ferrule_block_bytes(source.dtype);

  // A transpose goes in blocks that use up each cache line of both sides while it is near.
  constexpr BlockShape kTransposeShape{32, 64};
  const bool transposes = arrange_transpose(space, bytes);
  const bool in_words =
      transposes && bytes == kWideBytes && space.dims[0].strides[kDestination] == kWideBytes;
  const int64_t columns = std::min(space.dims[0].extent, kCheapGrain);
  const BlockShape shape =
      transposes ? kTransposeShape : BlockShape{columns, kCheapGrain / columns};
  parallel_blocks(context, space, shape, kCheapGrain, [&](const BlockCursor& cursor) {
    if (in_words) {
      transpose_words(cursor.block(kSource), cursor.block(kDestination), cursor.shape());
    } else {
      copy_block(cursor.block(kSource), cursor.block(kDestination), cursor.shape(), bytes);
    }
  });
  return FERRULE_OK;
}

template <class T>
struct Fill {
  HWY_INLINE Vector<T> operator()() const { return splat(value); }

  T value;
};

FerruleStatus run_fill(const FerruleContext& context, const FerruleCall& call) {
  const double value = attrs_of<FerruleValueAttrs>(call).value;
  return is_float(call.outputs[0].dtype)
             ? map<0, float>(context, call, Fill<float>{static_cast<float>(value)})
             : map<0, int32_t>(context, call, Fill<int32_t>{static_cast<int32_t>(value)});
}

struct ToFloat {
  HWY_INLINE Floats operator()(Floats x) const { return x; }
  HWY_INLINE Floats operator()(Ints x) const { return hn::ConvertTo(FloatTag(), x); }
};

struct ToInteger {
  HWY_INLINE Ints operator()(Ints x) const {
    return hn::Min(hn::Max(x, splat(range.min)), splat(range.max));
  }
  /// ConvertTo saturates, but its result for NaN differs between targets.
  HWY_INLINE Ints operator()(Floats x) const {
    return (*this)(hn::ConvertTo(IntTag(), hn::IfThenZeroElse(hn::IsNaN(x), x)));
  }

  IntegerRange range;
};

bool supports_cast(const FerruleContext& context, const FerruleCall& call,
                   uint64_t& workspace_bytes) {
  return quant::is_quantized(call.inputs[0].dtype) ? quant::supports_cast(call)
                                                   : supports_plain(context, call, workspace_bytes);
}

FerruleStatus run_cast(const FerruleContext& context, const FerruleCall& call) {
  const int32_t from = call.inputs[0].dtype;
  const int32_t to = call.outputs[0].dtype;
  if (from == to) return run_copy(context, call);
  if (quant::is_quantized(from)) return quant::run_cast(context, call);
  if (is_float(to)) {
    return is_float(from) ? map<1, float>(context, call, ToFloat{})
                          : map<1, int32_t, float>(context, call, ToFloat{});
  }
  const ToInteger op{range_of(to)};
  return is_float(from) ? map<1, float, int32_t>(context, call, op)
                        : map<1, int32_t>(context, call, op);
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_COPY] = {supports_copy, run_copy};
  kernels[FERRULE_OP_FILL] = {supports_plain, run_fill};
  kernels[FERRULE_OP_CAST] = {supports_cast, run_cast};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::movement
HWY_AFTER_NAMESPACE();
