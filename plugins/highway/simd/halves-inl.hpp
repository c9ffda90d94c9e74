// Vectors of f16 and bf16 to and from f32.
#if defined(FERRULE_SIMD_HALVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_SIMD_HALVES_INL
#undef FERRULE_SIMD_HALVES_INL
#else
#define FERRULE_SIMD_HALVES_INL
#endif

#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

using HalfBitsTag = hn::Rebind<uint16_t, IntTag>;
using HalfBits = hn::Vec<HalfBitsTag>;

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

struct WidenF16 {
  HWY_INLINE Floats operator()(HalfBits bits) const {
    return hn::PromoteTo(FloatTag(), hn::BitCast(hn::Rebind<hwy::float16_t, IntTag>(), bits));
  }
};

/// The f16 in the lower half of each word.
HWY_INLINE Floats low_f16(Words words) { return WidenF16()(hn::TruncateTo(HalfBitsTag(), words)); }

struct NarrowF16 {
  HWY_INLINE HalfBits operator()(Floats x) const {
    return hn::BitCast(HalfBitsTag(), hn::DemoteTo(hn::Rebind<hwy::float16_t, IntTag>(), x));
  }
};

#else  // Highway's emulation of F16C truncates, and loses infinities and NaN.

inline constexpr int32_t kExponentBiasGap = (127 - 15) << 23;
inline constexpr int32_t kF16Infinity = 0x7C00;

HWY_INLINE Floats low_f16(Words words) {
  const Ints bits = as_ints(words);
  const Ints magnitude = bits & splat(0x7FFF);
  const Ints special = hn::IfThenZeroElse(magnitude < splat(kF16Infinity), splat(0x7F800000));
  const Ints normal = (hn::ShiftLeft<13>(magnitude) + splat(kExponentBiasGap)) | special;
  const Ints denormal = as_ints(hn::ConvertTo(FloatTag(), magnitude) * splat(0x1p-24F));
  const Ints sign = hn::ShiftLeft<16>(bits ^ magnitude);
  return as_floats(hn::IfThenElse(magnitude < splat(0x400), denormal, normal) | sign);
}

struct WidenF16 {
  HWY_INLINE Floats operator()(HalfBits bits) const {
    return low_f16(hn::PromoteTo(kWordTag, bits));
  }
};

struct NarrowF16 {
  HWY_INLINE HalfBits operator()(Floats x) const {
    const Ints magnitude = as_ints(hn::Abs(x));
    const Ints odd = hn::ShiftRight<13>(magnitude) & splat(1);
    const Ints normal = hn::ShiftRight<13>(magnitude + splat(0xFFF - kExponentBiasGap) + odd);
    // The last bit of 0.5 is worth the smallest f16, so this addition does the rounding.
    const Ints denormal = as_ints(hn::Abs(x) + splat(0.5F)) - as_ints(splat(0.5F));
    Ints bits = hn::IfThenElse(magnitude < as_ints(splat(0x1p-14F)), denormal,
                               hn::Min(normal, splat(kF16Infinity)));
    bits = hn::IfThenElse(magnitude > as_ints(splat(kInfinity)), splat(0x7E00), bits);
    return hn::DemoteTo(HalfBitsTag(), bits | (hn::ShiftRight<16>(as_ints(x)) & splat(0x8000)));
  }
};

#endif

HWY_INLINE Floats high_f16(Words words) { return low_f16(hn::ShiftRight<16>(words)); }

struct WidenBf16 {
  HWY_INLINE Floats operator()(HalfBits bits) const {
    return as_floats(hn::ShiftLeft<16>(hn::PromoteTo(IntTag(), bits)));
  }
};

/// Highway's own demotion truncates.
struct NarrowBf16 {
  HWY_INLINE HalfBits operator()(Floats x) const {
    const Ints bits = as_ints(x);
    const Ints rounded = bits + splat(0x7FFF) + (hn::ShiftRight<16>(bits) & splat(1));
    const Ints quiet_nan = bits | splat(0x400000);
    const Ints result = hn::IfThenElse(hn::RebindMask(IntTag(), hn::IsNaN(x)), quiet_nan, rounded);
    return hn::DemoteTo(HalfBitsTag(), hn::ShiftRight<16>(result) & splat(0xFFFF));
  }
};

/// Element types, for kernels that read f16 and bf16 where they lie.
enum class F16 : uint16_t {};
enum class Bf16 : uint16_t {};

template <class T>
HWY_INLINE Floats load_widened(const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(kTag, from);
  } else {
    using Widen = std::conditional_t<std::is_same_v<T, F16>, WidenF16, WidenBf16>;
    return Widen()(hn::LoadU(HalfBitsTag(), reinterpret_cast<const uint16_t*>(from)));
  }
}

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
