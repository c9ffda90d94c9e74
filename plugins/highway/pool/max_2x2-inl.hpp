// The usual max_pool2d, which halves both sides of an image, and its gradient. Its windows tile x,
// so it needs no grid: each row of y belongs to the next two rows of x.
#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::pool {

inline bool is_2x2_stride_2(const FerruleCall& call, const FerruleTensor& x) {
  const auto& attrs = attrs_of<FerrulePoolAttrs>(call);
  for (const int axis : {0, 1}) {
    if (attrs.kernel_size[axis] != 2 || attrs.stride[axis] != 2 || attrs.padding[axis] != 0 ||
        attrs.dilation[axis] != 1 || x.shape[axis + 2] % 2 != 0) {
      return false;
    }
  }
  return std::all_of(call.inputs, call.inputs + call.input_count, is_contiguous_f32) &&
         is_contiguous_f32(call.outputs[0]);
}

/// Loads and stores two vectors of a row of x, or one of y. With kExact, only `windows` windows.
template <bool kExact>
struct WindowAccess {
  HWY_INLINE Floats load(const float* from, int64_t count) const {
    if (kExact && count < kLanes) return load_first(FloatTag(), from, count);
    return hn::LoadU(FloatTag(), from);
  }

  HWY_INLINE void load_pairs(const float* from, Floats& even, Floats& odd) const {
    const Floats low = load(from, 2 * windows);
    const Floats high = load(from + kLanes, std::max<int64_t>(2 * windows - kLanes, 0));
#if HWY_TARGET == HWY_SCALAR
    even = low;
    odd = high;
#else
    even = hn::ConcatEven(FloatTag(), high, low);
    odd = hn::ConcatOdd(FloatTag(), high, low);
#endif
  }

  HWY_INLINE void store(Floats values, float* to) const {
    if (kExact && windows < kLanes) return store_first(values, FloatTag(), to, windows);
    hn::StoreU(values, FloatTag(), to);
  }

  HWY_INLINE void store_pairs(Floats even, Floats odd, float* to) const {
    float pairs[2 * kLanes];
    hn::StoreInterleaved2(even, odd, FloatTag(), kExact ? pairs : to);
    if constexpr (kExact) std::copy_n(pairs, 2 * std::min(windows, kLanes), to);
  }

  int64_t windows;
};

/// Whether `later` takes a window from `earlier`: the first largest wins, and NaN is the largest.
HWY_INLINE auto beats(Floats later, Floats earlier) {
  return hn::Not(hn::Or(hn::Ge(earlier, later), hn::IsNaN(earlier)));
}

/// One row of `width` windows. Unless kExact, it reads and writes up to a vector of windows more,
/// and goes from right to left so that the second row of dx repairs what the first spilled.
template <bool kGradient, bool kExact>
HWY_INLINE void max_2x2_row(const float* x, float* y, float* dx, int64_t width) {
  for (int64_t i = (width - 1) / kLanes * kLanes; i >= 0; i -= kLanes) {
    const WindowAccess<kExact> at{width - i};
    Floats taps[4];
    at.load_pairs(x + 2 * i, taps[0], taps[1]);
    at.load_pairs(x + 2 * (width + i), taps[2], taps[3]);
    const auto upper_right = beats(taps[1], taps[0]);
    const auto lower_right = beats(taps[3], taps[2]);
    const Floats upper = hn::IfThenElse(upper_right, taps[1], taps[0]);
    const Floats lower = hn::IfThenElse(lower_right, taps[3], taps[2]);
    const auto is_lower = beats(lower, upper);
    if constexpr (kGradient) {
      const Floats dy = at.load(y + i, at.windows);
      const Floats above = hn::IfThenZeroElse(is_lower, dy);
      const Floats below = hn::IfThenElseZero(is_lower, dy);
      at.store_pairs(hn::IfThenZeroElse(upper_right, above), hn::IfThenElseZero(upper_right, above),
                     dx + 2 * i);
      at.store_pairs(hn::IfThenZeroElse(lower_right, below), hn::IfThenElseZero(lower_right, below),
                     dx + 2 * (width + i));
    } else {
      at.store(hn::IfThenElse(is_lower, lower, upper), y + i);
    }
  }
}

template <bool kGradient>
FerruleStatus run_max_2x2(const FerruleContext& context, const FerruleCall& call) {
  const FerruleTensor& pooled = kGradient ? call.inputs[0] : call.outputs[0];
  const float* x = data_of<float>(call.inputs[kGradient ? 1 : 0]);
  float* y = data_of<float>(pooled);
  float* dx = kGradient ? data_of<float>(call.outputs[0]) : nullptr;
  const int64_t width = pooled.shape[3];
  const auto run_rows = [=](int64_t begin, int64_t end) HWY_ATTR {
    // Later rows repair what a row spills, so the last ones must not spill.
    const int64_t exact = end - divide_up(kLanes, width);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t at = row * width;
      float* dx_rows = kGradient ? dx + 4 * at : nullptr;
      if (row < exact) {
        max_2x2_row<kGradient, false>(x + 4 * at, y + at, dx_rows, width);
      } else {
        max_2x2_row<kGradient, true>(x + 4 * at, y + at, dx_rows, width);
      }
    }
  };
  constexpr int64_t kGrainWindows = 4096;
  parallel_ranges(context, ferrule_element_count(&pooled) / width, divide_up(kGrainWindows, width),
                  run_rows);
  return FERRULE_OK;
}

}  // namespace ferrule::highway::HWY_NAMESPACE::pool
HWY_AFTER_NAMESPACE();
