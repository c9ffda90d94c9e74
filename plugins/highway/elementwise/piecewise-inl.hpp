// abs, sign, clamp and its gradient, and comparisons with a value.
#include <cmath>

#include "elementwise/map-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::piecewise {
namespace {

struct Abs {
  template <class V>
  HWY_INLINE V operator()(V x) const {
    return hn::Abs(x);
  }
};

struct Sign {
  HWY_INLINE Floats operator()(Floats x) const { return sign_of(x); }
  HWY_INLINE Ints operator()(Ints x) const { return hn::Min(hn::Max(x, splat(-1)), splat(1)); }
};

template <class T>
struct Clamp {
  HWY_INLINE Vector<T> operator()(Vector<T> x) const {
    return hn::IfThenElse(x < splat(min), splat(min), at_most(x, splat(max)));
  }

  T min;
  T max;
};

struct ClampGrad {
  HWY_INLINE Floats operator()(Floats upstream, Floats x) const {
    return hn::IfThenElseZero(hn::And(x >= splat(min), x <= splat(max)), upstream);
  }

  float min;
  float max;
};

struct Less {
  HWY_INLINE Floats operator()(Floats x) const {
    return hn::IfThenElseZero(x < splat(value), splat(1.0F));
  }

  float value;
};

struct GreaterOrEqual {
  HWY_INLINE Floats operator()(Floats x) const {
    return hn::IfThenElseZero(x >= splat(value), splat(1.0F));
  }

  float value;
};

/// Both integer comparisons.
struct Step {
  HWY_INLINE Ints operator()(Ints x) const {
    return hn::IfThenElse(x < splat(threshold), splat(below), splat(otherwise));
  }

  int32_t threshold;
  int32_t below;
  int32_t otherwise;
};

/// An integer is below `value` exactly when it is below ceil(value).
Step integer_step(double value, int32_t below, int32_t otherwise) {
  if (std::isnan(value)) return {0, 0, 0};
  if (value > INT32_MAX) return {0, below, below};
  return {range_of(FERRULE_I32).saturate(std::ceil(value)), below, otherwise};
}

FerruleStatus run_clamp(const FerruleContext& context, const FerruleCall& call) {
  const auto& attrs = attrs_of<FerruleRangeAttrs>(call);
  if (is_float(call.outputs[0].dtype)) {
    const Clamp<float> op{static_cast<float>(attrs.min), static_cast<float>(attrs.max)};
    return map<1, float>(context, call, op);
  }
  const IntegerRange range = range_of(call.outputs[0].dtype);
  const Clamp<int32_t> op{range.saturate(std::ceil(attrs.min)),
                          range.saturate(std::floor(attrs.max))};
  return map<1, int32_t>(context, call, op);
}

FerruleStatus run_clamp_grad(const FerruleContext& context, const FerruleCall& call) {
  const auto& attrs = attrs_of<FerruleRangeAttrs>(call);
  const ClampGrad op{static_cast<float>(attrs.min), static_cast<float>(attrs.max)};
  return map<2, float>(context, call, op);
}

template <class FloatOp, int32_t kResultBelow>
FerruleStatus run_comparison(const FerruleContext& context, const FerruleCall& call) {
  const double value = attrs_of<FerruleValueAttrs>(call).value;
  if (is_float(call.outputs[0].dtype)) {
    return map<1, float>(context, call, FloatOp{static_cast<float>(value)});
  }
  return map<1, int32_t>(context, call, integer_step(value, kResultBelow, 1 - kResultBelow));
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_ABS] = {supports_plain_result, run_on_plain<Abs>};
  kernels[FERRULE_OP_SIGN] = {supports_plain_result, run_on_plain<Sign>};
  kernels[FERRULE_OP_CLAMP] = {supports_plain_result, run_clamp};
  kernels[FERRULE_OP_CLAMP_GRAD] = {supports_float_result, run_clamp_grad};
  kernels[FERRULE_OP_LT] = {supports_plain_result, run_comparison<Less, 1>};
  kernels[FERRULE_OP_GE] = {supports_plain_result, run_comparison<GreaterOrEqual, 0>};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::piecewise
HWY_AFTER_NAMESPACE();
