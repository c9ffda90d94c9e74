// What both attention kernels do to scores.
#if defined(FERRULE_HIGHWAY_TRANSFORMERS_SCORES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_HIGHWAY_TRANSFORMERS_SCORES_INL
#undef FERRULE_HIGHWAY_TRANSFORMERS_SCORES_INL
#else
#define FERRULE_HIGHWAY_TRANSFORMERS_SCORES_INL
#endif

#include "halves-inl.hpp"
#include "math-inl.hpp"
#include "transformers_attention.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

/// Where a running maximum starts. It is finite, so a masked score less it is never NaN.
inline constexpr float kNoScore = std::numeric_limits<float>::lowest();

/// The exp of a score less the maximum. Weights far too small to count become 0, since they would
/// lead to denormals, which are slow.
HWY_INLINE Floats weight_of(Floats below_maximum) {
  const auto vanishes = below_maximum < splat(-64.0F);
  const Ln2Division division(hn::IfThenZeroElse(vanishes, below_maximum));
  const Floats mantissa = expm1_near_zero(division.remainder) + splat(1.0F);
  return hn::IfThenZeroElse(vanishes, times_power_of_two(mantissa, division.exponent));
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

/// The format of keys and values: f32, f16 or bf16.
template <int32_t kDType>
struct Stored {
  static constexpr int64_t kBytes = kDType == FERRULE_F32 ? 4 : 2;

  static HWY_INLINE Floats load(const char* row, int64_t index) {
    if constexpr (kDType == FERRULE_F32) {
      return hn::LoadU(FloatTag(), reinterpret_cast<const float*>(row) + index);
    } else {
      using Widen = std::conditional_t<kDType == FERRULE_F16, WidenF16, WidenBf16>;
      return Widen()(hn::LoadU(HalfBitsTag(), reinterpret_cast<const uint16_t*>(row) + index));
    }
  }
};

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
