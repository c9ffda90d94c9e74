// What the shaders round by hand, on far more values than conformance tries.
#include <bit>
#include <random>

#include "vulkan/machine.hpp"

using namespace ferrule;

namespace rounding_test {

constexpr int64_t kCount = 1 << 19;

/// Every exponent is as likely as any other, and so are denormals and NaN.
std::vector<float> any_floats(uint32_t seed) {
  std::mt19937 bits(seed);
  std::vector<float> values(kCount);
  for (float& value : values) value = std::bit_cast<float>(static_cast<uint32_t>(bits()));
  return values;
}

template <class Wanted>
void check_each(const Tensor& result, double ulps, const Wanted& wanted) {
  const std::vector<float> got = result.to_vector();
  for (size_t i = 0; i < got.size(); ++i) {
    const double want = wanted(i);
    const double bound = ulps == 0 ? 0 : ulps * 0x1p-23 * std::abs(want) + 0x1p-126;
    if (got[i] == static_cast<float>(want) || std::abs(got[i] - want) <= bound) continue;
    if (std::isnan(got[i]) && std::isnan(want)) continue;
    BOOST_FAIL("element " << i << " is " << std::hexfloat << got[i] << ", not " << want);
  }
  BOOST_TEST(!got.empty());
}

}  // namespace rounding_test

BOOST_FIXTURE_TEST_SUITE(rounding_test, test::Machine)

BOOST_AUTO_TEST_CASE(division_and_square_root_are_exact) {
  const Context context = open();
  const std::vector<float> a = any_floats(1);
  const std::vector<float> b = any_floats(2);
  const Tensor x = context.from_data({kCount}, a);
  check_each(x / context.from_data({kCount}, b), 0, [&](size_t i) { return a[i] / b[i]; });
  check_each(sqrt(x), 0, [&](size_t i) { return std::sqrt(a[i]); });
}

BOOST_AUTO_TEST_CASE(functions_keep_their_bounds_at_every_magnitude) {
  const std::vector<float> a = any_floats(3);
  const Tensor x = open().from_data({kCount}, a);
  check_each(exp(x), 2, [&](size_t i) { return std::exp(double{a[i]}); });
  check_each(expm1(x), 3, [&](size_t i) { return std::expm1(double{a[i]}); });
  check_each(log(x), 2, [&](size_t i) { return std::log(double{a[i]}); });
  check_each(tanh(x), 4, [&](size_t i) { return std::tanh(double{a[i]}); });
  check_each(erf(x), 4, [&](size_t i) { return std::erf(double{a[i]}); });
  check_each(sin(x), 8, [&](size_t i) { return std::sin(double{a[i]}); });
}

// Without fp64, conformance would allow 2 ulps. A seed should give one network on every backend.
BOOST_AUTO_TEST_CASE(uniform_draws_equal_the_reference) {
  const Context context = open();
  const Context reference = test::context();
  for (const auto& [low, high] : {std::pair{-0.3, 1.4},
                                  {-1 / 28.0, 1 / 28.0},
                                  {1e6, 1e6 + 0.1},
                                  {-1e-40, 3e-39},
                                  {-3e38, 1e-3},
                                  {0.0, 1.0}}) {
    const auto draw = [distribution = Distribution::uniform(low, high)](const Context& on) {
      on.set_seed(5);
      return on.random({1 << 16}, distribution);
    };
    const std::vector<float> wanted = draw(reference).to_vector();
    check_each(draw(context), 0, [&](size_t i) { return wanted[i]; });
  }
}

BOOST_AUTO_TEST_SUITE_END()
