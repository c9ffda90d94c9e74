#include <functional>
#include <limits>

#include "samples.hpp"

using namespace ferrule;

namespace five_ops_test {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kIntMin = std::numeric_limits<int32_t>::min();
constexpr double kIntMax = std::numeric_limits<int32_t>::max();
constexpr double kBeyondF32 = (1 << 24) + 1;
constexpr std::array kDTypes{DType::f32, DType::f16, DType::i32};

using Values = std::vector<double>;
using Op = std::function<Tensor(const Tensor&)>;

Tensor make(const Context& context, const Values& values, DType dtype = DType::f32) {
  const Shape shape{std::ssize(values)};
  if (dtype == DType::i32) {
    return context.from_data(shape, std::vector<int32_t>(values.begin(), values.end()));
  }
  return context.from_data(shape, std::vector<float>(values.begin(), values.end())).cast(dtype);
}

/// Checks on every backend, with the values repeated to reach both whole vectors and their tail.
void check(const Op& op, const std::vector<DType>& dtypes, const Values& x, const Values& wanted) {
  constexpr int kRepeats = 37;
  Values long_x;
  Values long_wanted;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    long_x.insert(long_x.end(), x.begin(), x.end());
    long_wanted.insert(long_wanted.end(), wanted.begin(), wanted.end());
  }
  for (const char* backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    for (const DType dtype : dtypes) {
      const Tensor input = make(context, long_x, dtype);
      BOOST_TEST_CONTEXT(backend << " on " << input) {
        BOOST_TEST(op(input).dtype() == dtype);
        CHECK_VALUES(op(input), long_wanted);
        const Tensor columns = input.reshape({kRepeats, -1}).transpose();
        CHECK_VALUES(op(columns).transpose(), long_wanted);
        CHECK_VALUES(op(input.slice(0, 0, 1).reshape({})), {wanted[0]});
        BOOST_TEST(op(input.slice(0, 0, 0)).shape() == Shape{0});
      }
    }
  }
}

void check_floats(const Op& op, const Values& x, const Values& wanted) {
  check(op, {DType::f32, DType::f16}, x, wanted);
}

void check_integers(const Op& op, const Values& x, const Values& wanted) {
  check(op, {DType::i32}, x, wanted);
}

Op clamped(double min, double max) {
  return [=](const Tensor& x) { return clamp(x, min, max); };
}
Op below(double value) {
  return [=](const Tensor& x) { return lt(x, value); };
}
Op at_least(double value) {
  return [=](const Tensor& x) { return ge(x, value); };
}

std::vector<Tensor> five_methods(const Tensor& x) {
  return {x.abs(), x.sign(), x.clamp(-1, 2), x.lt(1), x.ge(1)};
}

}  // namespace five_ops_test

BOOST_AUTO_TEST_SUITE(five_ops_test)

BOOST_AUTO_TEST_CASE(abs_is_the_magnitude) {
  check_floats(ferrule::abs, {-2.5, 0, 3, -kInf, kNan, -0x1p-24}, {2.5, 0, 3, kInf, kNan, 0x1p-24});
  check(ferrule::abs, {DType::f32}, {-0x1p-149}, {0x1p-149});
  check_integers(ferrule::abs, {-3, 0, 4, kIntMin, -kIntMax}, {3, 0, 4, kIntMin, kIntMax});
  for (const char* backend : test::kComputingBackends) {
    BOOST_TEST(!std::signbit(abs(make(test::context(backend), {-0.0})).item()));
  }
}

BOOST_AUTO_TEST_CASE(sign_keeps_nan_and_sees_denormals) {
  check_floats(sign, {-2.5, 0.0, -0.0, 3, kInf, -kInf, kNan}, {-1, 0, 0, 1, 1, -1, kNan});
  check_floats(sign, {0x1p-24, -0x1p-24}, {1, -1});
  check(sign, {DType::f32}, {0x1p-149, -0x1p-149}, {1, -1});
  check_integers(sign, {-3, 0, 4, kIntMin, kIntMax}, {-1, 0, 1, -1, 1});
}

BOOST_AUTO_TEST_CASE(clamp_limits_floats) {
  check_floats(clamped(-1, 2), {-3, -1, 0.5, 2, 9, kInf, -kInf, kNan},
               {-1, -1, 0.5, 2, 2, 2, -1, kNan});
  check_floats(clamped(0.5, 0.5), {-3, 9, kNan}, {0.5, 0.5, kNan});
  check_floats(clamped(-kInf, kInf), {-kInf, 1, kInf}, {-kInf, 1, kInf});
  check_floats(clamped(-1e300, 1e300), {-kInf, 1, kInf}, {-kInf, 1, kInf});
  check(clamped(0.1, 0.7), {DType::f32}, {0, 1}, {0.1, 0.7});
  check(clamped(0.1, 0.7), {DType::f16}, {0, 1}, {0.0999755859375, 0.7001953125});
}

BOOST_AUTO_TEST_CASE(clamp_rounds_integer_bounds_inward_and_saturates_them) {
  check_integers(clamped(-1.5, 2.5), {-9, -2, -1, 2, 3}, {-1, -1, -1, 2, 2});
  check_integers(clamped(0.5, 1.5), {-9, 9}, {1, 1});
  check_integers(clamped(-kInf, 1e300), {kIntMin, 0, kIntMax}, {kIntMin, 0, kIntMax});
  check_integers(clamped(3e9, 4e9), {kIntMin, 0}, {kIntMax, kIntMax});
  check_integers(clamped(-kBeyondF32, kBeyondF32), {kIntMin, kIntMax}, {-kBeyondF32, kBeyondF32});
}

BOOST_AUTO_TEST_CASE(clamp_refuses_a_bad_range) {
  for (const char* backend : {"reference", "highway", "void"}) {
    const Context context = test::context(backend);
    for (const DType dtype : kDTypes) {
      const Tensor x = context.zeros({2}, dtype);
      CHECK_ERROR(InputError, clamp(x, 2, 1), "clamp: min 2 is greater than max 1");
      CHECK_ERROR(InputError, clamp(x, kNan, 1), "clamp: a bound is NaN");
      CHECK_ERROR(InputError, clamp_in_place(x, 0, kNan), "clamp: a bound is NaN");
    }
    CHECK_ERROR(InputError, clamp(context.zeros({2}, DType::i32), 0.2, 0.8),
                "no integer lies between");
    BOOST_CHECK_THROW(clamp(context.zeros({0}), 2, 1), InputError);
  }
}

BOOST_AUTO_TEST_CASE(comparisons_of_floats_round_the_value_to_f32) {
  const Values x{-kInf, 0.25, 0.5, 1, kInf, kNan};
  check_floats(below(0.5), x, {1, 1, 0, 0, 0, 0});
  check_floats(at_least(0.5), x, {0, 0, 1, 1, 1, 0});
  check_floats(below(kNan), x, {0, 0, 0, 0, 0, 0});
  check_floats(at_least(kNan), x, {0, 0, 0, 0, 0, 0});
  check_floats(below(0), {-0.0, -0x1p-24}, {0, 1});
  check_floats(at_least(0), {-0.0, -0x1p-24}, {1, 0});
  check(below(0.7), {DType::f32}, {0.7}, {0});
  check(at_least(0.7), {DType::f32}, {0.7}, {1});
  // The f16 nearest to 0.1 is below it, and the value does not round that far.
  check(below(0.1), {DType::f16}, {0.1}, {1});
  check(at_least(0.1), {DType::f16}, {0.1}, {0});
}

BOOST_AUTO_TEST_CASE(comparisons_of_integers_are_exact) {
  const Values large{kBeyondF32 - 1, kBeyondF32, kBeyondF32 + 1};
  check_integers(below(kBeyondF32), large, {1, 0, 0});
  check_integers(at_least(kBeyondF32), large, {0, 1, 1});
  check_integers(below(-1.5), {-2, -1}, {1, 0});
  check_integers(at_least(1.5), {1, 2}, {0, 1});
  const Values ends{kIntMin, kIntMax};
  check_integers(below(kIntMax + 0.5), ends, {1, 1});
  check_integers(at_least(kIntMax + 0.5), ends, {0, 0});
  check_integers(below(-kInf), ends, {0, 0});
  check_integers(at_least(-kInf), ends, {1, 1});
  check_integers(below(kNan), ends, {0, 0});
  check_integers(at_least(kNan), ends, {0, 0});
}

BOOST_AUTO_TEST_CASE(void_gives_shapes_and_dtypes) {
  const Context context = test::context("void");
  for (const DType dtype : kDTypes) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{1 << 20, 1 << 20}}) {
      for (const Tensor& result : five_methods(context.zeros(shape, dtype))) {
        BOOST_TEST(result.shape() == shape);
        BOOST_TEST(result.dtype() == dtype);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(abs_and_clamp_have_gradients_and_the_others_none) {
  for (const char* backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    for (const DType dtype : {DType::f32, DType::f16}) {
      BOOST_TEST_INFO_SCOPE(backend << " " << dtype);
      const Tensor x = make(context, {-3, -1, 0, -0.0, 2, 2.5, kNan}, dtype).set_requires_grad();
      const Tensor upstream = make(context, {1, 2, 3, 4, 5, kInf, 7}, dtype);
      const Tape tape;
      const std::vector<Tensor> results = five_methods(x);
      CHECK_VALUES(tape.gradients(results[0], upstream)[x], {-1, -2, 0, 0, 5, kInf, kNan});
      CHECK_VALUES(tape.gradients(results[2], upstream)[x], {0, 2, 3, 4, 5, 0, 0});
      for (const size_t index : {1, 3, 4}) {
        CHECK_ERROR(InputError, tape.gradients(results[index], upstream), "reaches no parameter");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(the_gradient_of_clamp_rounds_its_bounds_to_f32) {
  for (const char* backend : test::kComputingBackends) {
    // As floats, 0.7 rounds down and 1.1 rounds up: both out of the range of doubles.
    const Tensor x = make(test::context(backend), {0.7, 1.1}).set_requires_grad();
    const Tape tape;
    CHECK_VALUES(tape.gradients(sum(clamp(x, 0.7, 1.1))) [x], { 1, 1 });
  }
}

BOOST_AUTO_TEST_CASE(all_five_replay_with_new_inputs_on_any_backend) {
  const std::vector<std::string> names{"abs", "sign", "clamp", "lt", "ge"};
  for (const char* recorder : {"reference", "highway", "void"}) {
    for (const DType dtype : kDTypes) {
      const Tensor x = test::context(recorder).zeros({4}, dtype);
      Tape tape;
      const std::vector<Tensor> outputs = five_methods(x);
      tape.stop();
      BOOST_TEST(tape.ops() == names, boost::test_tools::per_element());
      for (const char* player : test::kComputingBackends) {
        BOOST_TEST_INFO_SCOPE(recorder << " to " << player << " " << dtype);
        const Context context = test::context(player);
        const auto results =
            tape.replay(context, {{x, make(context, {-3, 0, 1, 5}, dtype)}}, outputs);
        BOOST_CHECK(results[0].context() == context);
        CHECK_VALUES(results[0], {3, 0, 1, 5});
        CHECK_VALUES(results[1], {-1, 0, 1, 1});
        CHECK_VALUES(results[2], {-1, 0, 1, 2});
        CHECK_VALUES(results[3], {1, 1, 0, 0});
        CHECK_VALUES(results[4], {0, 0, 1, 1});
      }
      const Tensor shape_only = tape.replay(test::context("void"), {}, outputs)[2];
      BOOST_TEST(shape_only.shape() == Shape{4});
      BOOST_TEST(!shape_only.context().holds_values());
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
