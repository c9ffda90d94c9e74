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
        eps(static_cast<float>(attrs.eps)) {}

  HWY_INLINE void apply_decay(Floats& gradient, Floats& weight) const {
    if (decoupled) {
      weight = weight * splat(decay);
    } else {
      gradient = hn::MulAdd(splat(decay), weight, gradient);
    }
  }
  HWY_INLINE Floats next_mean(Floats mean, Floats gradient) const {
    return hn::MulAdd(splat(beta1), mean, splat(gain1) * gradient);
  }
  HWY_INLINE Floats next_square(Floats square, Floats gradient) const {
    return hn::MulAdd(splat(beta2), square, splat(gain2) * gradient * gradient);
  }
  HWY_INLINE Floats direction(Floats mean, Floats root_of_square) const {
    return mean / hn::MulAdd(root_of_square, splat(root_correction), splat(eps));
  }
  HWY_INLINE Floats next_weight(Floats weight, Floats direction) const {
    return hn::NegMulAdd(splat(step_size), direction, weight);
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
};

inline FerruleStatus refuse_step_count(const FerruleCall& call, int32_t count) {
  return invalid_argument(call.error, "the step count is %d, but it starts at 1", count);
}

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
