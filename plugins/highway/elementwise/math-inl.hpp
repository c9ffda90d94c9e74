// Roots, powers, logarithms, and trigonometric and error functions.
#include <cmath>

#include "elementwise/map-inl.hpp"
#include "simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::math {
namespace {

/// Replaces the `rare` lanes of `result` by the C library's `function` of the arguments' lanes.
template <class D, class Function, class... Arguments>
HWY_NOINLINE void patch_lanes(const float* rare, float* result, Function function,
                              const Arguments*... arguments) {
  for (size_t lane = 0; lane < hn::MaxLanes(D()); ++lane) {
    if (rare[lane] != 0) result[lane] = function(arguments[lane]...);
  }
}

template <class D>
struct Spilled {
  HWY_INLINE explicit Spilled(hn::Vec<D> values) { hn::StoreU(values, D(), lanes); }

  float lanes[hn::MaxLanes(D())];
};

template <class D, class Function, class... Arguments>
HWY_INLINE hn::Vec<D> with_rare_lanes(D d, hn::Mask<D> rare, hn::Vec<D> result, Function function,
                                      Arguments... arguments) {
  if (HWY_LIKELY(hn::AllFalse(d, rare))) return result;
  Spilled<D> patched(result);
  patch_lanes<D>(Spilled<D>(hn::IfThenElseZero(rare, hn::Set(d, 1.0F))).lanes, patched.lanes,
                 function, Spilled<D>(arguments).lanes...);
  return hn::LoadU(d, patched.lanes);
}

struct Sqrt {
  HWY_INLINE Floats operator()(Floats x) const { return hn::Sqrt(x); }
};

struct Rsqrt {
  HWY_INLINE Floats operator()(Floats x) const { return splat(1.0F) / hn::Sqrt(x); }
};

struct Exp {
  HWY_INLINE Floats operator()(Floats x) const { return bounded_exp(at_most(x, splat(89.0F))); }
};

struct Expm1 {
  HWY_INLINE Floats operator()(Floats x) const { return expm1_of(x); }
};

HWY_INLINE Floats with_log_edges(Floats x, Floats result) {
  const Floats at_edge = hn::IfThenElse(x == splat(0.0F), splat(-kInfinity), hn::NaN(FloatTag()));
  return hn::IfThenElse(x > splat(0.0F), hn::IfThenElse(x == splat(kInfinity), x, result), at_edge);
}

struct Log {
  HWY_INLINE Floats operator()(Floats x) const { return with_log_edges(x, LogParts(x).natural()); }
};

struct Log2 {
  HWY_INLINE Floats operator()(Floats x) const {
    const LogParts parts(x);
    return with_log_edges(
        x, hn::MulAdd(parts.log_mantissa, splat(std::numbers::log2e_v<float>), parts.exponent));
  }
};

struct Log10 {
  HWY_INLINE Floats operator()(Floats x) const {
    constexpr float kLog2High = 0x1.344p-2F;
    constexpr auto kLog2Low =
        static_cast<float>(std::numbers::ln2 / std::numbers::ln10 - kLog2High);
    const LogParts parts(x);
    const Floats low = hn::MulAdd(parts.log_mantissa, splat(std::numbers::log10e_v<float>),
                                  parts.exponent * splat(kLog2Low));
    return with_log_edges(x, hn::MulAdd(parts.exponent, splat(kLog2High), low));
  }
};

template <bool kIsCosine>
struct Sinusoid {
  HWY_INLINE Floats operator()(Floats x) const {
    // pi / 2 in parts of ten bits, whose products with the quadrants are exact up to kLimit.
    constexpr float kLimit = 25000.0F;
    const Floats magnitude = hn::Abs(x);
    const Floats rounded =
        hn::MulAdd(magnitude, splat(2 * std::numbers::inv_pi_v<float>), splat(kRounder));
    const Floats quadrants = rounded - splat(kRounder);
    Floats angle = hn::NegMulAdd(quadrants, splat(0x1.92p0F), magnitude);
    angle = hn::NegMulAdd(quadrants, splat(0x1.fb8p-12F), angle);
    angle = hn::NegMulAdd(quadrants, splat(-0x1.5ep-23F), angle);
    angle = hn::NegMulAdd(quadrants, splat(0x1.0b8p-34F), angle);
    angle = hn::NegMulAdd(quadrants, splat(-0x1.cf72cep-45F), angle);
    const Floats result = kIsCosine ? sin_in_quadrant(as_ints(rounded) + splat(1), angle)
                                    : sin_in_quadrant(as_ints(rounded), angle) ^ (x ^ magnitude);
    return with_rare_lanes(FloatTag(), magnitude > splat(kLimit), result, kIsCosine ? cosf : sinf,
                           x);
  }
};

struct Tanh {
  HWY_INLINE Floats operator()(Floats x) const { return tanh_of(x); }
};

struct Erf {
  HWY_INLINE Floats operator()(Floats x) const {
    const Floats magnitude = at_most(hn::Abs(x), splat(4.0F));
    const Floats below_one =
        hn::MulAdd(magnitude,
                   polynomial(magnitude * magnitude, 0.12837917F, -0.3761263F, 0.11283618F,
                              -0.026855126F, 0.005190734F, -0.00080307614F, 7.920368e-05F),
                   magnitude);
    const Floats log_erfc =
        polynomial(magnitude - splat(1.0F), -1.8496056F, -2.638963F, -0.8431683F, -0.04128286F,
                   0.009495443F, -0.001518816F, 0.000101835845F);
    const Floats above_one = splat(1.0F) - bounded_exp(log_erfc);
    return hn::CopySignToAbs(hn::IfThenElse(magnitude < splat(1.0F), below_one, above_one), x);
  }
};

// A power magnifies the error of its logarithm up to a hundredfold, so it works in doubles.
using DoubleTag = hn::ScalableTag<double>;
using Doubles = hn::Vec<DoubleTag>;
using PowTag = hn::Rebind<float, DoubleTag>;

/// To about ten digits, for a positive normal x.
HWY_INLINE Doubles precise_log(Doubles x) {
  const DoubleTag d;
  const hn::RebindToUnsigned<DoubleTag> words;
  const Doubles one = hn::Set(d, 1.0);
  const auto biased_power =
      hn::ShiftRight<52>(hn::BitCast(words, x * hn::Set(d, std::numbers::sqrt2)));
  const Doubles mantissa = hn::BitCast(
      d, hn::BitCast(words, x) - hn::ShiftLeft<52>(biased_power) + hn::BitCast(words, one));
  const Doubles power =
      (hn::BitCast(d, biased_power) | hn::Set(d, 0x1p52)) - hn::Set(d, 0x1p52 + 1023);
  const Doubles ratio = (mantissa - one) / (mantissa + one);
  const Doubles series =
      polynomial(ratio * ratio, 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11);
  return hn::MulAdd(power, hn::Set(d, std::numbers::ln2), ratio * series);
}

/// To about nine digits, for |x| below 700.
HWY_INLINE Doubles precise_exp(Doubles x) {
  const DoubleTag d;
  const Doubles biased_rounder = hn::Set(d, 0x1.8p52 + 1023);
  const Doubles rounded = hn::MulAdd(x, hn::Set(d, std::numbers::log2e), biased_rounder);
  const Doubles remainder =
      hn::NegMulAdd(rounded - biased_rounder, hn::Set(d, std::numbers::ln2), x);
  const auto power = hn::ShiftLeft<52>(hn::BitCast(hn::RebindToUnsigned<DoubleTag>(), rounded));
  return hn::BitCast(d, power) * polynomial(remainder, 1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24,
                                            1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320);
}

/// Widening quiets a signalling NaN, for which powf(NaN, 0) would not be 1.
float library_pow(float x, float y) { return static_cast<float>(std::pow(double{x}, double{y})); }

struct Pow {
  using V = hn::Vec<PowTag>;

  HWY_INLINE V operator()(V x, V y) const {
    const PowTag d;
    const auto is_square = y == hn::Set(d, 2.0F);
    if (hn::AllTrue(d, is_square)) return x * x;

    const Doubles exponent =
        hn::PromoteTo(DoubleTag(), y) * precise_log(hn::PromoteTo(DoubleTag(), hn::Abs(x)));
    const V magnitude = hn::DemoteTo(d, precise_exp(exponent));
    const V half = y * hn::Set(d, 0.5F);
    const V result =
        hn::IfThenElse(hn::Floor(half) == half, magnitude, hn::CopySignToAbs(magnitude, x));

    const auto has_real_result =
        hn::Or(x > hn::Zero(d), hn::And(x < hn::Zero(d), hn::Floor(y) == y));
    const auto is_in_range = hn::Abs(hn::DemoteTo(d, exponent)) < hn::Set(d, 87.0F);
    const auto is_ordinary = hn::And(hn::And(has_real_result, is_in_range), hn::IsFinite(x));
    return with_rare_lanes(d, hn::Not(hn::Or(is_ordinary, is_square)),
                           hn::IfThenElse(is_square, x * x, result), library_pow, x, y);
  }
};

FerruleStatus run_pow(const FerruleContext& context, const FerruleCall& call) {
  const Pow op;
  return map_to_one<2>(context, call, row_function<Pow, 2, float, float, PowTag>, &op, kCostlyGrain,
                       nullptr);
}

template <class Op>
constexpr Kernel kUnary = {supports_float_result, run_on_floats<Op, 1, kCostlyGrain>};

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_POW] = {supports_float_result, run_pow};
  kernels[FERRULE_OP_SQRT] = kUnary<Sqrt>;
  kernels[FERRULE_OP_RSQRT] = kUnary<Rsqrt>;
  kernels[FERRULE_OP_EXP] = kUnary<Exp>;
  kernels[FERRULE_OP_EXPM1] = kUnary<Expm1>;
  kernels[FERRULE_OP_LOG] = kUnary<Log>;
  kernels[FERRULE_OP_LOG2] = kUnary<Log2>;
  kernels[FERRULE_OP_LOG10] = kUnary<Log10>;
  kernels[FERRULE_OP_SIN] = kUnary<Sinusoid<false>>;
  kernels[FERRULE_OP_COS] = kUnary<Sinusoid<true>>;
  kernels[FERRULE_OP_TANH] = kUnary<Tanh>;
  kernels[FERRULE_OP_ERF] = kUnary<Erf>;
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();
