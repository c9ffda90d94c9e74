// Adam's arithmetic on one vector of weights.
#if defined(FERRULE_OPTIM_ADAM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_OPTIM_ADAM_INL
#undef FERRULE_OPTIM_ADAM_INL
#else
#define FERRULE_OPTIM_ADAM_INL
#endif

#include <cmath>

#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

// Without a gradient, moments decay into denormals, and arithmetic on those is several times
// slower. So moments below kFaint decay by way of their bits, and stay out of the arithmetic.
inline constexpr float kFaint = 0x1p-100F;

/// Whether either has a lane that is faint and not zero.
HWY_INLINE bool has_faint(Floats a, Floats b) {
  // Doubling drops the sign, and zero wraps round to the top.
  const auto rank = [](Floats x) FERRULE_SIMD_LAMBDA {
    return hn::ShiftLeft<1>(hn::BitCast(kWordTag, x)) - hn::Set(kWordTag, 1);
  };
  return !hn::AllFalse(kWordTag, hn::Min(rank(a), rank(b)) < rank(splat(kFaint)));
}

/// beta * x for a faint x. It is worked out in units of the least denormal, 2^-149, and a denormal
/// result rounds toward zero, where rounding to nearest would stick at a few units for ever.
HWY_INLINE Floats faded(Floats x, float beta) {
  const Ints least_normal = hn::Set(kIntTag, 1 << 23);
  const Ints unit = hn::Set(kIntTag, 149 << 23);
  const Ints bits = hn::Min(as_ints(hn::Abs(x)), as_ints(splat(kFaint)));
  const Ints before =
      hn::IfThenElse(bits < least_normal, as_ints(hn::ConvertTo(kTag, bits)), bits + unit);
  const Floats units = hn::BitCast(kTag, before) * splat(beta);
  const Ints scaled = as_ints(units) - unit;
  const Ints after = hn::IfThenElse(scaled < least_normal, hn::ConvertTo(kIntTag, units), scaled);
  return hn::CopySignToAbs(hn::BitCast(kTag, after), x);
}

struct AdamFactors {
  AdamFactors(const FerruleAdamAttrs& attrs, int32_t count)
      : decoupled(attrs.decoupled != 0),
        decay(static_cast<float>(decoupled ? 1 - attrs.learning_rate * attrs.weight_decay
                                           : attrs.weight_decay)),
        beta1(static_cast<float>(attrs.beta1)),
        beta2(static_cast<float>(attrs.beta2)),
        gain1(static_cast<float>(1 - attrs.beta1)),
        gain2(static_cast<float>(1 - attrs.beta2)),
        step_size(static_cast<float>(attrs.learning_rate / (1 - std::pow(attrs.beta1, count)))),
        root_correction(static_cast<float>(1 / std::sqrt(1 - std::pow(attrs.beta2, count)))),
        eps(static_cast<float>(attrs.eps)),
        least_unmoved(std::abs(step_size) / eps * (kFaint * 0x1p26F)) {}

  HWY_INLINE void apply_decay(Floats& gradient, Floats& weight) const {
    if (decoupled) {
      weight = weight * splat(decay);
    } else {
      gradient = hn::MulAdd(splat(decay), weight, gradient);
    }
  }
  HWY_INLINE void step(Floats gradient, Floats& weight, Floats& mean, Floats& square) const {
    if (HWY_LIKELY(!has_faint(mean, square))) return plain_step(gradient, weight, mean, square);
    const auto is_idle = hn::And(hn::And(gradient == splat(0.0F), hn::Abs(mean) < splat(kFaint)),
                                 hn::Abs(weight) > splat(least_unmoved));
    const auto both_fade = hn::And(is_idle, hn::Abs(square) < splat(kFaint));
    const Floats faded_mean = faded(mean, beta1);
    const Floats faded_square = faded(square, beta2);
    mean = hn::IfThenZeroElse(is_idle, mean);
    square = hn::IfThenZeroElse(both_fade, square);
    plain_step(gradient, weight, mean, square);
    mean = hn::IfThenElse(is_idle, faded_mean, mean);
    square = hn::IfThenElse(both_fade, faded_square, square);
  }

  HWY_INLINE void plain_step(Floats gradient, Floats& weight, Floats& mean, Floats& square) const {
    mean = hn::MulAdd(splat(beta1), mean, splat(gain1) * gradient);
    square = hn::MulAdd(splat(beta2), square, splat(gain2) * gradient * gradient);
    const Floats divisor = hn::MulAdd(hn::Sqrt(square), splat(root_correction), splat(eps));
    weight = hn::NegMulAdd(splat(step_size), mean / divisor, weight);
  }

  bool decoupled;
  float decay;  ///< Of the weight itself if decoupled, and otherwise its share in the gradient.
  float beta1;
  float beta2;
  float gain1;
  float gain2;
  float step_size;
  float root_correction;
  float eps;
  float least_unmoved;  ///< A faint mean moves a larger weight by less than half an ulp.
};

inline FerruleStatus refuse_step_count(const FerruleCall& call, int32_t count) {
  return invalid_argument(call.error, "the step count is %d, but it starts at 1", count);
}

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
