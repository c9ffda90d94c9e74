// Sums and maxima of contiguous rows.
#if defined(FERRULE_REDUCE_FOLDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_REDUCE_FOLDS_INL
#undef FERRULE_REDUCE_FOLDS_INL
#else
#define FERRULE_REDUCE_FOLDS_INL
#endif

#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

template <class T>
struct SumFold {
  static constexpr T kIdentity = 0;
  static HWY_INLINE Vector<T> take(Vector<T> total, Vector<T> x) { return total + x; }
};

template <class T>
struct MaxFold {
  static constexpr T kIdentity = std::is_integral_v<T> ? std::numeric_limits<T>::lowest()
                                                       : -std::numeric_limits<T>::infinity();
  static HWY_INLINE Vector<T> take(Vector<T> largest, Vector<T> x) {
    return maximum_of(largest, x);
  }
};

/// Folds a row into one vector, in four chains that hide the latency of each step.
template <class Fold, class T>
HWY_INLINE Vector<T> fold_into_lanes(const T* row, int64_t count) {
  const hn::ScalableTag<T> d;
  Vector<T> first = splat(Fold::kIdentity);
  Vector<T> second = first;
  Vector<T> third = first;
  Vector<T> fourth = first;
  for (; count >= 4 * kLanes; count -= 4 * kLanes, row += 4 * kLanes) {
    first = Fold::take(first, hn::LoadU(d, row));
    second = Fold::take(second, hn::LoadU(d, row + kLanes));
    third = Fold::take(third, hn::LoadU(d, row + 2 * kLanes));
    fourth = Fold::take(fourth, hn::LoadU(d, row + 3 * kLanes));
  }
  for_each_vector(count, [&](auto at) FERRULE_SIMD_LAMBDA {
    first = Fold::take(first, at.load_or(row, Fold::kIdentity));
  });
  return Fold::take(Fold::take(first, second), Fold::take(third, fourth));
}

/// A float sum moves into a double after this many elements, so its error does not grow with the
/// length of the row.
inline constexpr int64_t kSumBlock = 64 * kLanes;

template <class Fold = SumFold<float>>
HWY_INLINE double sum_of_row(const float* row, int64_t count) {
  double total = 0;
  for (int64_t i = 0; i < count; i += kSumBlock) {
    const Floats lanes = fold_into_lanes<Fold>(row + i, std::min(kSumBlock, count - i));
    total += hn::GetLane(hn::SumOfLanes(FloatTag(), lanes));
  }
  return total;
}

/// NaN if any element is.
template <class T>
HWY_INLINE T max_of_row(const T* row, int64_t count) {
  const hn::ScalableTag<T> d;
  const Vector<T> lanes = fold_into_lanes<MaxFold<T>>(row, count);
  if constexpr (std::is_floating_point_v<T>) {
    if (!hn::AllFalse(d, hn::IsNaN(lanes))) return std::numeric_limits<T>::quiet_NaN();
    // Highway 1.0.3's EMU128 starts its search from the lowest finite float.
    if (hn::AllTrue(d, lanes == splat(-kInfinity))) return -kInfinity;
  }
  return hn::GetLane(hn::MaxOfLanes(d, lanes));
}

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
