// IEEE 754 fixes the results of +, -, * and /, so all but pow are exact.
#include <cmath>

#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

void add_binary(Suite& suite) { add_elementwise(suite, {.dtypes = kPlain, .inputs = 2}); }

void add_div(Suite& suite) {
  const auto nonzero_divisor = [](DType dtype, size_t input, double value) {
    return is_integer(dtype) && input == 1 && value == 0 ? 3 : value;
  };
  add_elementwise(suite, {.dtypes = kPlain, .inputs = 2, .adjust = nonzero_divisor});
  for (const DType dtype : kIntegers) {
    for (const int64_t position : {0, 40, 66}) {
      suite.add(dtype, numbered("zero_divisor_at", position), [=](Generator& generator) {
        Values divisors = generator.whole(67, {1, 9});
        divisors[position] = 0;
        return Sample{.inputs = {generator.random({67}), generator.tensor({67}, divisors)},
                      .refused = true};
      });
    }
  }
}

void add_eq(Suite& suite) {
  const auto often_equal = [](DType, size_t, double value) {
    return std::abs(value) > 1.5 && std::abs(value) < 9 ? 2 : value;
  };
  add_elementwise(suite,
                  {.dtypes = kPlain, .inputs = 2, .differentiable = false, .adjust = often_equal});
}

void add_where(Suite& suite) {
  const auto often_false = [](DType, size_t input, double value) {
    return input == 0 && value > 1 && value < 100 ? 0 : value;
  };
  add_elementwise(suite,
                  {.dtypes = kPlain, .inputs = 3, .differentiable = false, .adjust = often_false});
  for (const DType dtype : kPlain) {
    for (const DType condition : kPlain) {
      suite.add(dtype, "condition_" + to_string(condition), [=](Generator& generator) {
        Values conditions = special_values(condition);
        for (const double value : generator.whole(69, {0, 1})) conditions.push_back(value);
        return Sample{.inputs = {generator.as(condition).tensor({69}, conditions),
                                 generator.random({69}), generator.random({69})}};
      });
    }
  }
  suite.add_differentiable("gradient", [](Generator& generator) {
    return Sample{.inputs = {generator.as(DType::u8).tensor({5}, {1, 0, 0, 7, 0}),
                             generator.random({2, 5}), generator.random({2, 1})}};
  });
}

void add_pow(Suite& suite) {
  add_elementwise(suite, {.inputs = 2, .range = {0, 6}});
  // A kernel may have its own code for a common exponent.
  int64_t number = 0;
  for (const double exponent : {0.0, 1.0, 2.0, 3.0, -1.0, -2.0, 0.5, -0.5, 1.7}) {
    suite.add(DType::f32, numbered("scalar_exponent", number++), [=](Generator& generator) {
      Values bases = special_values(DType::f32);
      for (const double base : generator.ordinary(69)) bases.push_back(base);
      return Sample{.inputs = {generator.tensor({69}, bases), generator.tensor({}, {exponent})}};
    });
  }
  suite.add(DType::f32, "large_exponents", [](Generator& generator) {
    return Sample{.inputs = {generator.random({515}, Layout::contiguous, {-2, 2}),
                             generator.tensor({515}, generator.whole(515, {-120, 120}))}};
  });
}

// In exp(b * log(a)), an error of a few ulp in the product is a relative error |log y| times that.
Values pow_bounds(const Evidence& evidence) {
  return each_element(evidence, [](double, double y) {
    const double log_y = y == 0 ? 0 : std::log(std::abs(y));
    return ulps(kFunctionUlps, y) + 8 * kRoundoff * std::abs(y * log_y);
  });
}

const OpSamples kNeg(FERRULE_OP_NEG,
                     [](Suite& suite) { add_elementwise(suite, {.dtypes = kPlain}); });
const OpSamples kAdd(FERRULE_OP_ADD, add_binary);
const OpSamples kSub(FERRULE_OP_SUB, add_binary);
const OpSamples kMul(FERRULE_OP_MUL, add_binary);
const OpSamples kDiv(FERRULE_OP_DIV, add_div);
const OpSamples kMaximum(FERRULE_OP_MAXIMUM, add_binary, either_zero);
const OpSamples kMinimum(FERRULE_OP_MINIMUM, add_binary, either_zero);
const OpSamples kEq(FERRULE_OP_EQ, add_eq);
const OpSamples kWhere(FERRULE_OP_WHERE, add_where);
const OpSamples kPow(FERRULE_OP_POW, add_pow, pow_bounds);

}  // namespace
}  // namespace ferrule::conformance
