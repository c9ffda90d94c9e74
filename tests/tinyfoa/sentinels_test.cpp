#include "inputs/sentinels.hpp"

#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;
using namespace ferrule::tinyfoa::fixtures;

namespace sentinels_test {

/// The limits of a column that has each of these values 20 times, in rows of alternating classes.
Tensor limits_for(const std::vector<float>& levels) {
  std::vector<float> values;
  for (int round = 0; round < 20; ++round)
    values.insert(values.end(), levels.begin(), levels.end());
  std::vector<int32_t> labels(values.size());
  for (size_t row = 1; row < labels.size(); row += 2) labels[row] = 1;
  const auto data = floats({1}, values, labels);
  return find_sentinel_limits(test::context("highway"), *data, {});
}

}  // namespace sentinels_test

BOOST_AUTO_TEST_SUITE(sentinels_test)

BOOST_AUTO_TEST_CASE(only_a_few_far_values_are_brought_near) {
  const auto check = [](const std::vector<float>& levels, float below, float above) {
    const std::vector<float> limits = limits_for(levels).to_vector();
    BOOST_TEST(limits[0] == below, boost::test_tools::tolerance(1e-6F));
    BOOST_TEST(limits[1] == above, boost::test_tools::tolerance(1e-6F));
  };
  check({-999, 10, 12, 14}, 8, 1e30);
  check({0, 1, 99}, -1e30, 1.5);
  check({65535, 10, 14, -999}, 8, 16);
  check({10, 11, 12, 13, 14, 9999, 65535, -999, -9999}, 8, 16);
  check({0, 1, 10, 100, 1000}, -1e30, 150);
  // Here each of the two far values has a class to itself.
  BOOST_TEST(!limits_for({10, 11, 12, 13, 14, 15, 100, 200}).defined());
  for (const std::vector<float>& levels : std::vector<std::vector<float>>{
           {7}, {0, 1}, {0, 5000}, {1, 2, 3, 5}, {0, 1, 500, 501}, {0, 1, HUGE_VALF}}) {
    BOOST_TEST(!limits_for(levels).defined());
  }
}

BOOST_AUTO_TEST_CASE(a_column_with_many_sentinels_is_learnt_saved_and_fine_tuned) {
  const Context context = test::context("highway");
  // The reading is near 20, 23 or 26 by its class. A fourth class has none.
  std::vector<float> values;
  std::vector<int32_t> labels;
  for (int row = 0; row < 400; ++row) {
    labels.push_back(row % 4);
    const auto reading = static_cast<float>(20 + 3 * (row % 4) + row % 7 * 0.1);
    values.push_back(row % 4 == 3 ? -999 : reading);
  }
  const auto data = floats({1}, values, labels);
  const auto right = [&](const Network& network) {
    const Tensor chosen = argmax(network.logits(context.from_data({400, 1}, values)), -1);
    return sum(eq(chosen, context.from_data({400}, labels))).item<int32_t>();
  };
  const Network network = train(context, *data, nullptr, {.width = 128});
  BOOST_TEST(right(network) == 400);

  const test::TempDir folder;
  const std::string path = folder.path() / "model.safetensors";
  network.save(path);
  TrainOptions tuning;
  tuning.from = Network::load(context, path);
  BOOST_TEST(right(*tuning.from) == 400);
  BOOST_TEST(right(train(context, *data, nullptr, tuning)) == 400);
}

BOOST_AUTO_TEST_SUITE_END()
