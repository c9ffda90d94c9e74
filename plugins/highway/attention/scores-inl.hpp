// What both attention kernels do to scores.
#if defined(FERRULE_ATTENTION_SCORES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_ATTENTION_SCORES_INL
#undef FERRULE_ATTENTION_SCORES_INL
#else
#define FERRULE_ATTENTION_SCORES_INL
#endif

#include "attention/attention.hpp"
#include "simd/halves-inl.hpp"
#include "simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::attention {

/// Where a running maximum starts. It is finite, so a masked score less it is never NaN.
inline constexpr float kNoScore = std::numeric_limits<float>::lowest();

/// The exp of a score less the maximum. Weights far too small to count become 0, since they would
/// lead to denormals, which are slow.
HWY_INLINE Floats softmax_weight(Floats below_maximum) {
  const auto vanishes = below_maximum < splat(-64.0F);
  const Ln2Reduction reduced(hn::IfThenZeroElse(vanishes, below_maximum));
  const Floats mantissa = expm1_near_zero(reduced.remainder) + splat(1.0F);
  return hn::IfThenZeroElse(vanishes, times_power_of_two(mantissa, reduced.exponent));
}

inline void apply_softcap(const Attention& op, float* scores, int64_t count) {
  const auto softcap = static_cast<float>(op.attrs.softcap);
  if (softcap == 0) return;
  for_each_vector(count, [&](auto at) FERRULE_SIMD_LAMBDA {
    at.store(tanh_of(at.load(scores) / splat(softcap)) * splat(softcap), scores);
  });
}

inline void scale_row(float* row, int64_t count, float factor) {
  for_each_vector(
      count, [&](auto at) FERRULE_SIMD_LAMBDA { at.store(at.load(row) * splat(factor), row); });
}

}  // namespace ferrule::highway::HWY_NAMESPACE::attention
HWY_AFTER_NAMESPACE();

#endif
