// Arithmetic on plain types, eq and where.
#include <atomic>

#include "elementwise/map-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::arithmetic {
namespace {

struct Negate {
  template <class V>
  HWY_INLINE V operator()(V x) const {
    return hn::Neg(x);
  }
};

struct Add {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return a + b;
  }
};

struct Subtract {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return a - b;
  }
};

struct Multiply {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return a * b;
  }
};

struct Divide {
  HWY_INLINE Floats operator()(Floats a, Floats b) const { return a / b; }
};

struct Maximum {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return maximum_of(a, b);
  }
};

struct Minimum {
  HWY_INLINE Floats operator()(Floats a, Floats b) const {
    return hn::IfThenElse(hn::Or(a < b, hn::IsNaN(a)), a, b);
  }
  HWY_INLINE Ints operator()(Ints a, Ints b) const { return hn::Min(a, b); }
};

struct Equal {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return hn::IfThenElseZero(a == b, hn::Set(hn::DFromV<V>(), 1));
  }
};

/// Selects bits, so that one functor serves every pair of dtypes.
struct Where {
  HWY_INLINE Ints operator()(Ints condition, Ints a, Ints b) const {
    return hn::IfThenElse((condition & splat(significant_bits)) == splat(0), b, a);
  }

  int32_t significant_bits;  ///< Without the sign for a float, whose -0 is false.
};

FerruleStatus run_where(const FerruleContext& context, const FerruleCall& call) {
  return map<3, int32_t>(context, call, Where{is_float(call.inputs[0].dtype) ? INT32_MAX : -1});
}

struct IntegerDivision {
  mutable std::atomic<bool> met_zero = false;
};

/// No target has an instruction that divides vectors of integers.
void divide_integers(void* const* rows, int64_t count, const void* parameters) {
  const auto* dividends = static_cast<const int32_t*>(rows[0]);
  const auto* divisors = static_cast<const int32_t*>(rows[1]);
  auto* quotients = static_cast<int32_t*>(rows[2]);
  for (int64_t i = 0; i < count; ++i) {
    if (divisors[i] == 0) {
      static_cast<const IntegerDivision*>(parameters)->met_zero = true;
      return;
    }
    // INT32_MIN / -1 would trap.
    quotients[i] = divisors[i] == -1 ? static_cast<int32_t>(-int64_t{dividends[i]})
                                     : dividends[i] / divisors[i];
  }
}

FerruleStatus run_div(const FerruleContext& context, const FerruleCall& call) {
  if (is_float(call.outputs[0].dtype)) return run_on_floats<Divide, 2>(context, call);
  const IntegerDivision division;
  map_rows(context, call, divide_integers, &division, kCostlyGrain);
  return division.met_zero ? invalid_argument(call.error, "integer division by zero") : FERRULE_OK;
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_NEG] = {supports_plain_result, run_on_plain<Negate>};
  kernels[FERRULE_OP_ADD] = {supports_plain_result, run_on_plain<Add, 2>};
  kernels[FERRULE_OP_SUB] = {supports_plain_result, run_on_plain<Subtract, 2>};
  kernels[FERRULE_OP_MUL] = {supports_plain_result, run_on_plain<Multiply, 2>};
  kernels[FERRULE_OP_DIV] = {supports_plain_result, run_div};
  kernels[FERRULE_OP_MAXIMUM] = {supports_plain_result, run_on_plain<Maximum, 2>};
  kernels[FERRULE_OP_MINIMUM] = {supports_plain_result, run_on_plain<Minimum, 2>};
  kernels[FERRULE_OP_EQ] = {supports_plain_result, run_on_plain<Equal, 2>};
  kernels[FERRULE_OP_WHERE] = {supports_plain, run_where};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::arithmetic
HWY_AFTER_NAMESPACE();
