#include "training/warp.hpp"

#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;

BOOST_AUTO_TEST_SUITE(warp_test)

BOOST_AUTO_TEST_CASE(a_curve_moves_along_its_slope_and_other_columns_stay) {
  const Context context = test::context("highway");
  constexpr int64_t kRows = 2000;
  // Sixteen columns lie level, then rise evenly; the last four have nothing to do with each other.
  std::vector<float> shape(16);
  for (int column = 8; column < 16; ++column) shape[column] = 0.1F * static_cast<float>(column - 7);
  const auto normal = [&](int64_t columns) {
    return context.random({kRows, columns}, Distribution::normal(0, 1), context.next_seed());
  };
  const Tensor x = concat({normal(1) + context.from_data({1, 16}, shape), normal(4)}, 1);
  const Model model(context, {.sample_shape = {20}, .class_names = {"a", "b"}},
                    Architecture::fully_connected, Readout::votes);
  model.input().parameter("mean").assign(context.zeros({20, 1}));
  model.input().parameter("deviation").assign(context.ones({20, 1}));

  const Tensor change = Warp(model, {.warp = 0.5})(x, 0) - x;
  const std::vector<float> squares = mean(change * change, {0}).to_vector();
  double total = 0;
  for (int column = 0; column < 20; ++column) {
    BOOST_TEST((squares[column] > 1e-6) == (column >= 7 && column < 15), "column " << column);
    total += squares[column];
  }
  // Over the 14 columns that have both neighbours on the curve.
  BOOST_TEST(std::sqrt(total / 14) == 0.5, boost::test_tools::tolerance(0.2));
}

BOOST_AUTO_TEST_SUITE_END()
