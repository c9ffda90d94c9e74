// Elementary functions for the whole range of f32, with or without fused multiply-add. Highway's
// own are valid on narrower ranges. The polynomials are minimax fits on the stated intervals.
#if defined(FERRULE_SIMD_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_SIMD_MATH_INL
#undef FERRULE_SIMD_MATH_INL
#else
#define FERRULE_SIMD_MATH_INL
#endif

#include <numbers>

#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

// The high part is short, so that its product with any exponent is exact.
inline constexpr float kLn2High = 0x1.62e4p-1F;
inline constexpr float kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
/// Adding this rounds a small float to a whole number, and leaves that in the low bits of the sum.
inline constexpr float kRounder = 0x1.8p23F;

/// The coefficients start with the constant term.
template <class V, class T, class... Higher>
HWY_INLINE V polynomial(V x, T constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return hn::Set(hn::DFromV<V>(), constant);
  } else {
    return hn::MulAdd(polynomial(x, higher...), x, hn::Set(hn::DFromV<V>(), constant));
  }
}

/// What the rounded `product` of a and b lost.
HWY_INLINE Floats product_error(Floats a, Floats b, Floats product) {
#if HWY_NATIVE_FMA
  return hn::MulSub(a, b, product);
#else
  const Floats high_bits = as_floats(splat(~0xFFF));
  const Floats a_high = a & high_bits;
  const Floats b_high = b & high_bits;
  const Floats a_low = a - a_high;
  const Floats b_low = b - b_high;
  return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
#endif
}

/// x * 2^exponent for a whole exponent within +-250, overflowing and underflowing gradually.
HWY_INLINE Floats times_power_of_two(Floats x, Floats exponent) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Floats{_mm512_maskz_scalef_ps(0xFFFF, x.raw, exponent.raw)};
#else
  const Ints biased = as_ints(exponent + splat(kRounder + 2 * 127));
  const Ints half = hn::ShiftRight<1>(biased);
  return x * as_floats(hn::ShiftLeft<23>(half)) * as_floats(hn::ShiftLeft<23>(biased - half));
#endif
}

/// Range reduction: x = exponent * ln 2 + remainder, for |x| below 170.
struct Ln2Reduction {
  HWY_INLINE explicit Ln2Reduction(Floats x)
      : exponent(hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kRounder)) -
                 splat(kRounder)),
        remainder(
            hn::NegMulAdd(exponent, splat(kLn2Low), hn::NegMulAdd(exponent, splat(kLn2High), x))) {}

  Floats exponent;
  Floats remainder;
};

/// For |x| up to about ln 2 / 2.
HWY_INLINE Floats expm1_near_zero(Floats x) {
  return hn::MulAdd(
      x * x, polynomial(x, 0.49999997F, 0.16666545F, 0.04166743F, 0.008366477F, 0.0013871328F), x);
}

/// mantissa * 2^exponent. Keeping them apart lets a caller multiply before the value underflows.
struct Scaled {
  Floats mantissa;
  Floats exponent;
};

/// Below this, exp(x) rounds to 0 even when multiplied by x.
inline constexpr float kExpCutoff = -120.0F;

/// exp(x + correction) for x below 170, and a correction of a few of x's last bits.
template <class... Correction>
HWY_INLINE Scaled scaled_exp(Floats x, Correction... correction) {
  const auto vanishes = x < splat(kExpCutoff);
  const Ln2Reduction reduced(hn::IfThenZeroElse(vanishes, x));
  const Floats mantissa = expm1_near_zero((reduced.remainder + ... + correction)) + splat(1.0F);
  return {hn::IfThenZeroElse(vanishes, mantissa), reduced.exponent};
}

/// For x below 170.
HWY_INLINE Floats bounded_exp(Floats x) {
  const Scaled result = scaled_exp(x);
  return times_power_of_two(result.mantissa, result.exponent);
}

HWY_INLINE Floats expm1_of(Floats x) {
  const Ln2Reduction reduced(at_most(at_least(x, splat(-20.0F)), splat(89.0F)));
  const Floats near_zero = expm1_near_zero(reduced.remainder);
  // Half of the result is formed first, because 2^128 is not a float.
  const Floats half_power =
      as_floats(hn::ShiftLeft<23>(as_ints(reduced.exponent + splat(kRounder + 126))));
  const Floats half = hn::MulAdd(half_power, near_zero, half_power - splat(0.5F));
  return hn::CopySign(hn::IfThenElse(reduced.exponent == splat(0.0F), near_zero, half + half), x);
}

HWY_INLINE Floats tanh_of(Floats x) {
  const Floats grown = expm1_of(at_most(hn::Abs(x + x), splat(20.0F)));
  return hn::CopySignToAbs(grown / (grown + splat(2.0F)), x);
}

/// ln x = exponent * ln 2 + log_mantissa, for a positive finite x.
struct LogParts {
  HWY_INLINE explicit LogParts(Floats x) {
    const auto is_denormal = x < splat(std::numeric_limits<float>::min());
    const Ints bits = as_ints(x * hn::IfThenElse(is_denormal, splat(0x1p23F), splat(1.0F)));
    // The mantissa lies in [sqrt(1/2), sqrt(2)), so nothing cancels near x = 1.
    const Ints power = hn::ShiftRight<23>(bits - as_ints(splat(std::numbers::sqrt2_v<float> / 2)));
    const Floats f = as_floats(bits - hn::ShiftLeft<23>(power)) - splat(1.0F);
    exponent = hn::ConvertTo(FloatTag(), power) - hn::IfThenElseZero(is_denormal, splat(23.0F));
    log_mantissa =
        hn::MulAdd(f * f,
                   polynomial(f, -0.49999988F, 0.33333325F, -0.250016F, 0.20002002F, -0.16608754F,
                              0.1418115F, -0.13244762F, 0.12909202F, -0.076235786F),
                   f);
  }

  HWY_INLINE Floats natural() const {
    return hn::MulAdd(exponent, splat(kLn2High),
                      hn::MulAdd(exponent, splat(kLn2Low), log_mantissa));
  }

  Floats exponent;
  Floats log_mantissa;
};

/// sin(quadrant * pi / 2 + angle), for |angle| up to about pi / 4.
HWY_INLINE Floats sin_in_quadrant(Ints quadrant, Floats angle) {
  const Floats square = angle * angle;
  const Floats sine = hn::MulAdd(
      angle * square, polynomial(square, -0.16666654F, 0.008332102F, -0.00019506799F), angle);
  const Floats cosine =
      polynomial(square, 1.0F, -0.5F, 0.041666646F, -0.0013887301F, 2.4430663e-05F);
  const auto is_even = hn::RebindMask(FloatTag(), (quadrant & splat(1)) == splat(0));
  const Floats sign = as_floats(hn::ShiftLeft<30>(quadrant & splat(2)));
  return hn::IfThenElse(is_even, sine, cosine) ^ sign;
}

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
