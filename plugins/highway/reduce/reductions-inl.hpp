// sum, mean, amax and argmax.
#include "reduce/folds-inl.hpp"
#include "reduce/reduce.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::reductions {
namespace {

using Kind = Reducer::Kind;

/// Reads the four quarters of a long row together, which keeps more of memory's answers on the way.
Partial sum_floats(const void* data, int64_t count) {
  constexpr int64_t kRun = kSumBlock / 4;
  constexpr int64_t kLongRow = 8192;
  const auto* row = static_cast<const float*>(data);
  const int64_t quarter = count < kLongRow ? 0 : count / kSumBlock * kRun;
  double total = 0;
  for (const float* run = row; run < row + quarter; run += kRun) {
    Floats first = hn::Zero(kTag);
    Floats second = first;
    Floats third = first;
    Floats fourth = first;
    for (int64_t i = 0; i < kRun; i += kLanes) {
      first = first + hn::LoadU(kTag, run + i);
      second = second + hn::LoadU(kTag, run + quarter + i);
      third = third + hn::LoadU(kTag, run + 2 * quarter + i);
      fourth = fourth + hn::LoadU(kTag, run + 3 * quarter + i);
    }
    total += hn::GetLane(hn::SumOfLanes(kTag, (first + second) + (third + fourth)));
  }
  return {total + sum_of_row(row + 4 * quarter, count - 4 * quarter), 0};
}

Partial sum_integers(const void* row, int64_t count) {
  const Ints lanes = fold_into_lanes<SumFold<int32_t>>(static_cast<const int32_t*>(row), count);
  return {static_cast<double>(hn::GetLane(hn::SumOfLanes(IntTag(), lanes))), 0};
}

template <class T>
Partial find_max(const void* row, int64_t count) {
  return {static_cast<double>(max_of_row(static_cast<const T*>(row), count)), 0};
}

template <class V>
HWY_INLINE auto is_nan(V x) {
  return hn::Not(x == x);  // NOLINT(misc-redundant-expression): false for NaN alone
}

template <class T>
Partial find_argmax(const void* data, int64_t count) {
  const hn::ScalableTag<T> d;
  const auto* row = static_cast<const T*>(data);
  const T largest = max_of_row(row, count);
  // The search ends inside the row, so the lanes after its end do not matter.
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vector<T> x =
        i + kLanes <= count ? hn::LoadU(d, row + i) : load_first(d, row + i, count - i);
    const intptr_t lane = hn::FindFirstTrue(d, hn::Or(x == splat(largest), is_nan(x)));
    if (lane >= 0) return {static_cast<double>(largest), i + lane};
  }
  return {static_cast<double>(largest), 0};
}

/// About as many streams as the prefetcher follows.
constexpr int64_t kRowsPerPass = 8;

template <class Fold, class T>
void fold_columns(const Block& block, BlockShape shape, Tile& values, Tile& /*indices*/) {
  const hn::ScalableTag<T> d;
  const auto* rows = reinterpret_cast<const T*>(block.data);
  const int64_t stride = block.row_stride / kWideBytes;
  for (int64_t begin = 0; begin < shape.rows; begin += kRowsPerPass) {
    const int64_t end = std::min(shape.rows, begin + kRowsPerPass);
    for_each_vector(shape.columns, [&](auto at) FERRULE_SIMD_LAMBDA {
      T* slot = values.as<T>() + at.index;
      Vector<T> total = at.load(rows + begin * stride);
      for (int64_t row = begin + 1; row < end; ++row)
        total = Fold::take(total, at.load(rows + row * stride));
      hn::Store(begin == 0 ? total : Fold::take(hn::Load(d, slot), total), d, slot);
    });
  }
}

template <class T>
void argmax_columns(const Block& block, BlockShape shape, Tile& values, Tile& indices) {
  const auto* rows = reinterpret_cast<const T*>(block.data);
  const int64_t stride = block.row_stride / kWideBytes;
  for_each_vector(shape.columns, [&](auto at) FERRULE_SIMD_LAMBDA {
    Vector<T> largest = at.load(rows);
    Ints largest_row = splat(0);
    for (int32_t row = 1; row < shape.rows; ++row) {
      const Vector<T> x = at.load(rows + row * stride);
      const auto wins = hn::AndNot(is_nan(largest), hn::Or(x > largest, is_nan(x)));
      largest = hn::IfThenElse(wins, x, largest);
      largest_row = hn::IfThenElse(hn::RebindMask(IntTag(), wins), splat(row), largest_row);
    }
    hn::Store(largest, hn::ScalableTag<T>(), values.as<T>() + at.index);
    hn::Store(largest_row, IntTag(), indices.as<int32_t>() + at.index);
  });
}

constexpr Reducer kFloatSum{Kind::kSum, sum_floats, fold_columns<SumFold<float>, float>};
constexpr Reducer kMean{Kind::kMean, sum_floats, fold_columns<SumFold<float>, float>};
constexpr Reducer kIntegerSum{Kind::kWrappingSum, sum_integers,
                              fold_columns<SumFold<int32_t>, int32_t>};
template <class T>
constexpr Reducer kMax{Kind::kMax, find_max<T>, fold_columns<MaxFold<T>, T>};
template <class T>
constexpr Reducer kArgmax{Kind::kArgmax, find_argmax<T>, argmax_columns<T>};

template <bool (*kAccepts)(int32_t)>
bool supports(const FerruleContext& /*context*/, const FerruleCall& call,
              uint64_t& workspace_bytes) {
  workspace_bytes = reduce_workspace_bytes(call.inputs[0], call.outputs[0]);
  return kAccepts(call.inputs[0].dtype);
}

template <const Reducer& kForFloats, const Reducer& kForIntegers = kForFloats>
FerruleStatus run(const FerruleContext& context, const FerruleCall& call) {
  const int64_t dim_mask = kForFloats.kind == Kind::kArgmax
                               ? int64_t{1} << attrs_of<FerruleDimAttrs>(call).dim
                               : attrs_of<FerruleReduceAttrs>(call).dim_mask;
  reduce(context, call.inputs[0], call.outputs[0], dim_mask,
         is_float(call.inputs[0].dtype) ? kForFloats : kForIntegers, call.workspace);
  return FERRULE_OK;
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_SUM] = {supports<is_plain>, run<kFloatSum, kIntegerSum>};
  kernels[FERRULE_OP_MEAN] = {supports<is_float>, run<kMean>};
  kernels[FERRULE_OP_AMAX] = {supports<is_plain>, run<kMax<float>, kMax<int32_t>>};
  kernels[FERRULE_OP_ARGMAX] = {supports<is_plain>, run<kArgmax<float>, kArgmax<int32_t>>};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::reductions
HWY_AFTER_NAMESPACE();
