// Activation functions.
#include "elementwise/map-inl.hpp"
#include "simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::activations {
namespace {

struct Relu {
  HWY_INLINE Floats operator()(Floats x) const { return hn::IfThenZeroElse(x < splat(0.0F), x); }
};

struct LeakyRelu {
  HWY_INLINE Floats operator()(Floats x) const {
    return hn::IfThenElse(x > splat(0.0F), x, x * splat(negative_slope));
  }

  float negative_slope;
};

struct Elu {
  HWY_INLINE Floats operator()(Floats x) const {
    return hn::IfThenElse(x > splat(0.0F), x, splat(alpha) * expm1_of(x));
  }

  float alpha;
};

struct Xielu {
  HWY_INLINE Floats operator()(Floats x) const {
    const Floats positive = splat(alpha_p) * x * x;
    const Floats negative = splat(alpha_n) * (expm1_of(at_most(x, splat(eps))) - x);
    return hn::MulAdd(splat(beta), x, hn::IfThenElse(x > splat(0.0F), positive, negative));
  }

  float alpha_p;
  float alpha_n;
  float beta;
  float eps;
};

/// factor * sigmoid(z), given `decay` = exp(-|z|), which neither overflows nor cancels.
HWY_INLINE Floats times_sigmoid(Floats factor, Floats z, Scaled decay) {
  const auto is_negative = z < splat(0.0F);
  const Floats denominator = splat(1.0F) + times_power_of_two(decay.mantissa, decay.exponent);
  const Floats numerator = hn::IfThenElse(is_negative, factor * decay.mantissa, factor);
  return times_power_of_two(numerator / denominator,
                            hn::IfThenElseZero(is_negative, decay.exponent));
}

HWY_INLINE Floats negative_magnitude(Floats x) { return x | hn::SignBit(FloatTag()); }

struct Sigmoid {
  HWY_INLINE Floats operator()(Floats x) const {
    return times_sigmoid(splat(1.0F), x, scaled_exp(negative_magnitude(x)));
  }
};

struct Silu {
  HWY_INLINE Floats operator()(Floats x) const {
    return times_sigmoid(x, x, scaled_exp(negative_magnitude(x)));
  }
};

/// Beyond this, both forms of gelu are x or 0.
constexpr float kGeluLimit = 15.0F;

/// Works from the tail |x| * Phi(-|x|), since 1 + erf cancels for negative x.
struct Gelu {
  HWY_INLINE Floats operator()(Floats x) const {
    const Floats a = hn::Min(hn::Abs(x), splat(kGeluLimit));
    const Floats minus_half = a * splat(-0.5F);
    const Floats power = minus_half * a;
    const Ln2Reduction reduced(power);
    const Floats gaussian_minus_one =
        expm1_near_zero(reduced.remainder + product_error(minus_half, a, power));
    // A fit of Phi(-a) * exp(a^2 / 2) on [0, kGeluLimit].
    const Floats numerator =
        a * polynomial(a, 0.5F, 0.4385791F, 0.18343025F, 0.04069472F, 0.0041241567F);
    const Floats denominator =
        polynomial(a, 1.0F, 1.6750431F, 1.2033472F, 0.46998203F, 0.10201281F, 0.010337613F);
    const Floats ratio = numerator / denominator;
    const Floats tail =
        times_power_of_two(hn::MulAdd(ratio, gaussian_minus_one, ratio), reduced.exponent);
    return hn::MulSub(x, hn::IfThenElseZero(x > splat(0.0F), splat(1.0F)), tail);
  }
};

/// x * sigmoid(x * (kLinear + kCubic * x^2)). The exponential magnifies the rounding errors of its
/// argument up to a hundredfold, so they are carried along.
struct GeluTanh {
  static constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double kCubic = 0.044715 * kLinear;

  static HWY_INLINE Floats high(double x) { return splat(static_cast<float>(x)); }
  static HWY_INLINE Floats low(double x) { return high(x - static_cast<float>(x)); }

  HWY_INLINE Floats operator()(Floats x) const {
    const Floats a = hn::Neg(hn::Min(hn::Abs(x), splat(kGeluLimit)));
    const Floats square = a * a;
    const Floats term = square * high(kCubic);
    const Floats slope = term + high(kLinear);
    const Floats z = a * slope;

    const Floats term_error = hn::MulAdd(product_error(a, a, square), high(kCubic),
                                         product_error(square, high(kCubic), term));
    const Floats sum_error = hn::Min(term, high(kLinear)) - (slope - hn::Max(term, high(kLinear)));
    const Floats slope_error =
        term_error + sum_error + hn::MulAdd(square, low(kCubic), low(kLinear));
    return times_sigmoid(x, x,
                         scaled_exp(z, hn::MulAdd(a, slope_error, product_error(a, slope, z))));
  }
};

FerruleStatus run_leaky_relu(const FerruleContext& context, const FerruleCall& call) {
  const LeakyRelu op{static_cast<float>(attrs_of<FerruleLeakyReluAttrs>(call).negative_slope)};
  return map<1, float>(context, call, op);
}

FerruleStatus run_elu(const FerruleContext& context, const FerruleCall& call) {
  const Elu op{static_cast<float>(attrs_of<FerruleEluAttrs>(call).alpha)};
  return map<1, float>(context, call, op, kCostlyGrain);
}

FerruleStatus run_gelu(const FerruleContext& context, const FerruleCall& call) {
  return attrs_of<FerruleGeluAttrs>(call).approximate != 0
             ? run_on_floats<GeluTanh, 1, kCostlyGrain>(context, call)
             : run_on_floats<Gelu, 1, kCostlyGrain>(context, call);
}

FerruleStatus run_xielu(const FerruleContext& context, const FerruleCall& call) {
  const auto& attrs = attrs_of<FerruleXieluAttrs>(call);
  const Xielu op{static_cast<float>(attrs.alpha_p), static_cast<float>(attrs.alpha_n),
                 static_cast<float>(attrs.beta), static_cast<float>(attrs.eps)};
  return map<1, float>(context, call, op, kCostlyGrain);
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_RELU] = {supports_float_result, run_on_floats<Relu>};
  kernels[FERRULE_OP_LEAKY_RELU] = {supports_float_result, run_leaky_relu};
  kernels[FERRULE_OP_ELU] = {supports_float_result, run_elu};
  kernels[FERRULE_OP_SIGMOID] = {supports_float_result, run_on_floats<Sigmoid, 1, kCostlyGrain>};
  kernels[FERRULE_OP_SILU] = {supports_float_result, run_on_floats<Silu, 1, kCostlyGrain>};
  kernels[FERRULE_OP_GELU] = {supports_float_result, run_gelu};
  kernels[FERRULE_OP_XIELU] = {supports_float_result, run_xielu};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::activations
HWY_AFTER_NAMESPACE();
