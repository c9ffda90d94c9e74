// Operators that are composed of other ops, over the whole range of f32 and against the C library.
#include <bit>
#include <cfloat>
#include <cmath>
#include <random>

#include "onnx/fixtures.hpp"

using namespace ferrule;

namespace extremes_test {

const std::vector<float> kCorners{
    0,       -0.0F,   1,         -1,       3,     0.1F,    89,         -89, 1e30F,    0x1p127F,
    FLT_MAX, FLT_MIN, 0x1p-149F, -FLT_MAX, 1e-3F, 0x1p24F, 1.9999999F, NAN, INFINITY, -INFINITY};

/// Every exponent is as likely as any other.
void add_random_floats(std::vector<float>& values, uint32_t seed) {
  std::mt19937 bits(seed);
  for (int count = 0; count < 5000; ++count) {
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits())));
  }
}

Tensor tensor_of(const Context& context, const std::vector<float>& values) {
  return context.from_data<float>({std::ssize(values)}, values);
}

}  // namespace extremes_test

BOOST_AUTO_TEST_SUITE(extremes_test)

BOOST_AUTO_TEST_CASE(a_remainder_of_floats_is_exact) {
  std::vector<float> a;
  std::vector<float> b;
  for (const float corner : kCorners) {
    a.insert(a.end(), kCorners.size(), corner);
    b.insert(b.end(), kCorners.begin(), kCorners.end());
  }
  add_random_floats(a, 1);
  add_random_floats(b, 2);
  for (const std::string backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    const nn::Layer mod = onnx::load(context, test::onnx_path("unusual/remainder"));
    const auto got = mod.call({tensor_of(context, a), tensor_of(context, b)})[0].to_vector();
    for (size_t i = 0; i < a.size(); ++i) {
      const float wanted = std::fmod(a[i], b[i]);
      BOOST_TEST_REQUIRE(
          (std::isnan(wanted) ? std::isnan(got[i])
                              : std::bit_cast<uint32_t>(got[i]) == std::bit_cast<uint32_t>(wanted)),
          backend << ": fmod(" << a[i] << ", " << b[i] << ") gave " << got[i]);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_remainders_slopes_are_one_and_minus_the_whole_quotient) {
  const Context context = test::context("highway");
  const nn::Layer mod = onnx::load(context, test::onnx_path("unusual/remainder"));
  const Tensor a = tensor_of(context, {7.5, -7.5, 0, 1, 100000.25}).set_requires_grad(true);
  const Tensor b = tensor_of(context, {2, 2, 3, -4, -0.75}).set_requires_grad(true);
  const Tape tape;
  const Gradients gradients = tape.gradients(sum(mod.call({a, b})[0]));
  CHECK_VALUES(gradients[a], {1, 1, 1, 1, 1});
  CHECK_VALUES(gradients[b], {-3, 3, 0, 0, 133333}, 1e-6);
}

BOOST_AUTO_TEST_CASE(trigonometry_overflows_only_where_its_result_does) {
  const std::map<std::string, double (*)(double)> expected{
      {"Tan", std::tan},     {"Asin", std::asin},   {"Acos", std::acos},
      {"Atan", std::atan},   {"Sinh", std::sinh},   {"Cosh", std::cosh},
      {"Asinh", std::asinh}, {"Acosh", std::acosh}, {"Atanh", std::atanh}};
  std::vector<float> x = kCorners;
  add_random_floats(x, 3);
  for (const std::string backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    const nn::Layer network = onnx::load(context, test::onnx_path("unusual/trigonometry"));
    const auto outputs = network.as<onnx::Model>().run({{"x", tensor_of(context, x)}});
    BOOST_REQUIRE(outputs.size() == expected.size());
    for (const auto& [name, tensor] : outputs) {
      const std::vector<float> got = tensor.to_vector();
      for (size_t i = 0; i < x.size(); ++i) {
        const double wanted = expected.at(name)(x[i]);
        const bool is_right = std::isnan(wanted) ? std::isnan(got[i])
                              : std::abs(wanted) > FLT_MAX
                                  ? got[i] == wanted * INFINITY
                                  : std::abs(got[i] - wanted) <= 1e-5 * std::abs(wanted) + FLT_MIN;
        BOOST_TEST_REQUIRE(is_right, backend << ": " << name << "(" << x[i] << ") gave " << got[i]);
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
