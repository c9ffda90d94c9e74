// These ops compare and select, so all of them are exact.
#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

void add_ranges(Suite& suite, DTypes dtypes, size_t inputs) {
  const auto with_range = [&](const std::string& prefix, double min, double max) {
    return Elementwise{.dtypes = dtypes,
                       .inputs = inputs,
                       .attrs = FerruleRangeAttrs{.min = min, .max = max},
                       .edges = {min, max},
                       .differentiable = prefix.empty(),
                       .prefix = prefix};
  };
  add_elementwise(suite, with_range("", -1, 1.5));
  for (const Elementwise& op :
       {with_range("inexact_", -0.7, 0.7), with_range("positive_", 0.7, 100.3),
        with_range("negative_", -100.3, -0.7), with_range("point_", 2, 2),
        with_range("from_zero_", 0, kInfinite), with_range("to_zero_", -kInfinite, 0),
        with_range("denormal_", -1e-40, 1e-40),
        with_range("beyond_f32_integers_", -0x1p24 - 1, 0x1p24 + 1),
        with_range("beyond_i32_", 3e9, 4e9), with_range("beyond_f32_", -1e300, 1e300)}) {
    add_elementwise_values(suite, op);
  }
}

void add_thresholds(Suite& suite) {
  const auto with_value = [](const std::string& prefix, double value) {
    return Elementwise{.dtypes = kPlain,
                       .attrs = FerruleValueAttrs{.value = value},
                       .edges = {value},
                       .differentiable = false,
                       .prefix = prefix};
  };
  add_elementwise(suite, with_value("", 1));
  for (const Elementwise& op :
       {with_value("zero_", 0), with_value("inexact_", 0.7), with_value("negative_", -2.5),
        with_value("denormal_", kSmallestDenormal), with_value("beyond_f32_integers_", 0x1p24 + 1),
        with_value("largest_i32_", 0x1p31 - 1), with_value("above_i32_", 3e9),
        with_value("below_i32_", -3e9), with_value("infinite_", kInfinite),
        with_value("nan_", kNaN)}) {
    add_elementwise_values(suite, op);
  }
}

const OpSamples kAbs(FERRULE_OP_ABS,
                     [](Suite& suite) { add_elementwise(suite, {.dtypes = kPlain}); });
const OpSamples kSign(FERRULE_OP_SIGN, [](Suite& suite) {
  add_elementwise(suite, {.dtypes = kPlain, .differentiable = false});
});
const OpSamples kClamp(FERRULE_OP_CLAMP, [](Suite& suite) { add_ranges(suite, kPlain, 1); });
const OpSamples kClampGrad(FERRULE_OP_CLAMP_GRAD,
                           [](Suite& suite) { add_ranges(suite, kFloats, 2); });
const OpSamples kLt(FERRULE_OP_LT, add_thresholds);
const OpSamples kGe(FERRULE_OP_GE, add_thresholds);

}  // namespace
}  // namespace ferrule::conformance
