#include <cmath>
#include <numbers>

#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

void add_positive(Suite& suite) {
  add_elementwise(suite, {.range = {0, 8}, .edges = {1, 2, 10, std::numbers::sqrt2}});
}

void add_exponential(Suite& suite) {
  // Where results overflow in f16 and f32, become denormal, and vanish.
  const Elementwise op{.edges = {11.09, 88.7, 88.8, -87.4, -95, -103, -105}};
  add_elementwise(suite, op);
  add_elementwise_range(suite, op, {-110, 95});
}

void add_periodic(Suite& suite) {
  constexpr double kPi = std::numbers::pi;
  const Elementwise op{.edges = {kPi / 4, kPi / 2, -kPi, 2 * kPi, 100 * kPi}};
  add_elementwise(suite, op);
  add_elementwise_range(suite, op, {-200, 200});
}

void add_saturating(Suite& suite) {
  add_elementwise(suite, {});
  add_elementwise_range(suite, {}, {-12, 12});
}

// Reducing the argument may move it by an ulp, which the result feels as |x * f'(x)| ulps of 1.

Values exp_bounds(const Evidence& evidence) {
  return each_element(evidence, [](double x, double y) {
    return ulps(kFunctionUlps, y) + 2 * kRoundoff * std::abs(x * y);
  });
}

Values expm1_bounds(const Evidence& evidence) {
  return each_element(evidence, [](double x, double y) {
    return ulps(kFunctionUlps, y) + 2 * kRoundoff * std::abs(x * (y + 1));
  });
}

// However large x is, the result stays within [-1, 1].
Values periodic_bounds(const Evidence& evidence) {
  return each_element(evidence, [](double x, double y) {
    return ulps(kFunctionUlps, y) + std::min(2 * kRoundoff * std::abs(x), 1 + std::abs(y));
  });
}

// IEEE 754 fixes the square root.
const OpSamples kSqrt(FERRULE_OP_SQRT, add_positive);
const OpSamples kRsqrt(FERRULE_OP_RSQRT, add_positive, function_bounds);
const OpSamples kExp(FERRULE_OP_EXP, add_exponential, exp_bounds);
const OpSamples kExpm1(FERRULE_OP_EXPM1, add_exponential, expm1_bounds);
const OpSamples kLog(FERRULE_OP_LOG, add_positive, function_bounds);
const OpSamples kLog2(FERRULE_OP_LOG2, add_positive, function_bounds);
const OpSamples kLog10(FERRULE_OP_LOG10, add_positive, function_bounds);
const OpSamples kSin(FERRULE_OP_SIN, add_periodic, periodic_bounds);
const OpSamples kCos(FERRULE_OP_COS, add_periodic, periodic_bounds);
const OpSamples kTanh(FERRULE_OP_TANH, add_saturating, function_bounds);
const OpSamples kErf(FERRULE_OP_ERF, add_saturating, function_bounds);

}  // namespace
}  // namespace ferrule::conformance
