#include "support/tensors.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(normalization_test)

BOOST_AUTO_TEST_CASE(squares_may_leave_the_range_of_f32) {
  for (const char* backend : test::kComputingBackends) {
    const Tensor x = test::context(backend).from_data({2, 2}, {1e30F, 7e30F, 1e-30F, 7e-30F});
    CHECK_VALUES(rms_norm(x, {}, 0), {0.2, 1.4, 0.2, 1.4}, 1e-6);
    CHECK_VALUES(layer_norm(x, {}, {}, 0), {-1, 1, -1, 1}, 1e-6);
  }
}

BOOST_AUTO_TEST_CASE(a_constant_row_becomes_the_bias) {
  for (const char* backend : test::kComputingBackends) {
    const Context context = test::context(backend);
    const Tensor y = layer_norm(context.full({999}, 1234.567), {}, context.full({999}, 2));
    CHECK_VALUES(y, std::vector<double>(999, 2), 1e-6);
  }
}

BOOST_AUTO_TEST_CASE(dropout_scales_what_it_keeps_and_its_gradient_alike) {
  constexpr int64_t kCount = 10000;
  for (const char* backend : test::kComputingBackends) {
    const Tensor x = test::context(backend).ones({kCount}).set_requires_grad();
    Tape tape;
    const Tensor y = dropout(x, 0.75);
    const Tensor loss = sum(y);
    tape.stop();
    const std::vector<float> values = y.to_vector();
    const auto kept = std::ranges::count(values, 4.0F);
    BOOST_CHECK_EQUAL(kept + std::ranges::count(values, 0.0F), kCount);
    BOOST_CHECK_LT(std::abs(kept - kCount / 4), 220);  // five standard deviations
    BOOST_CHECK(tape.gradients(loss).find(x).to_vector() == values);
    BOOST_CHECK(dropout(x, 0.75).to_vector() != values);
  }
}

BOOST_AUTO_TEST_SUITE_END()
