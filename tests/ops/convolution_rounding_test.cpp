#include "support/tensors.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(convolution_rounding_test)

// Adam would turn rounding noise on a gradient of 0 into a whole step.
BOOST_AUTO_TEST_CASE(a_sum_whose_terms_are_all_zero_is_zero) {
  for (const char* backend : test::kComputingBackends) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Context context = test::context(backend);
    // Only even columns hold values, so the outer taps of the weight never meet two of them.
    const auto in_even_columns = [&] {
      return context.random({2, 16, 8, 8}) * context.from_data({8}, {1, 0, 1, 0, 1, 0, 1, 0});
    };
    const Tensor x = in_even_columns();
    const Tensor upstream = in_even_columns();
    const Tensor weight =
        (context.random({16, 16, 3, 3}) * context.from_data({3}, {1, 0, 1})).set_requires_grad();
    const Tape tape;
    const Tensor y = conv2d(x, weight, {}, {.padding = 1});
    const Tensor gradient = tape.gradients(y, upstream)[weight];
    BOOST_TEST(amax(abs(slice(y, 3, 0, 8, 2))).item() == 0);
    BOOST_TEST(amax(abs(slice(gradient, 3, 0, 3, 2))).item() == 0);
    BOOST_TEST(amax(slice(gradient, 3, 1, 2)).item() > 0);
  }
}

// In one chain of additions, each term would be rounded away against the large first one.
BOOST_AUTO_TEST_CASE(a_deep_convolution_keeps_small_terms) {
  constexpr double kLarge = 1 << 25;
  const Context context = test::context("highway");
  for (const int64_t side : {1, 3}) {
    BOOST_TEST_INFO("a window of " << side);
    const Tensor y = conv2d(context.full({1, 256, 10, 10}, 0.25),
                            context.full({16, 256, side, side}, 1), context.full({16}, kLarge));
    BOOST_TEST(amax(abs(y - (kLarge + static_cast<double>(64 * side * side)))).item() <= 32);
  }
}

BOOST_AUTO_TEST_SUITE_END()
