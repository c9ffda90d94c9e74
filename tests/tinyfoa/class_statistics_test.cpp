#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;
using namespace ferrule::tinyfoa::fixtures;

namespace class_statistics_test {

const TrainOptions kBrief{.layers = 1, .width = 8, .epochs = 1};

std::vector<float> stored(const Network& network, const std::string& name) {
  const std::vector<NamedParameter> all = network.named_parameters();
  return std::ranges::find(all, name, &NamedParameter::name)->parameter.value().to_vector();
}

/// A class's rows, in the data's units: the mean, the remaining deviations, and the directions.
std::vector<std::vector<double>> rows_of(const Network& network, size_t label) {
  const std::vector<float> values = stored(network, "classes.statistics");
  const std::vector<float> means = stored(network, "input.mean");
  const std::vector<float> deviations = stored(network, "input.deviation");
  size_t next = label * values.size() / network.schema().class_count();
  std::vector<std::vector<double>> rows(values.size() / network.schema().class_count() /
                                        means.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t input = 0; input < means.size(); ++input) {
      rows[row].push_back(values[next++] * deviations[input] + (row == 0 ? means[input] : 0));
    }
  }
  return rows;
}

}  // namespace class_statistics_test

BOOST_AUTO_TEST_SUITE(class_statistics_test)

BOOST_AUTO_TEST_CASE(they_give_the_mean_and_the_covariance) {
  // All inputs of class 1 share a factor, and have noise of their own: a covariance of 4 + I.
  constexpr int kInputs = 40;
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  std::vector<float> values;
  std::vector<int32_t> labels;
  for (int sample = 0; sample < 1400; ++sample) {
    labels.push_back(sample % 2);
    const float shared = sample % 2 == 1 ? 3 + 2 * normal(random) : 0;
    for (int input = 0; input < kInputs; ++input) values.push_back(shared + normal(random));
  }
  for (const char* backend : test::kComputingBackends) {
    const Network network =
        train(test::context(backend), *floats({kInputs}, values, labels), nullptr, kBrief);
    BOOST_TEST(stored(network, "classes.sizes") == std::vector<float>({700, 700}));
    const auto rows = rows_of(network, 1);
    BOOST_REQUIRE(rows.size() == 18U);
    double worst_mean = 0;
    double worst_covariance = 0;
    for (int first = 0; first < kInputs; ++first) {
      worst_mean = std::max(worst_mean, std::abs(rows[0][first] - 3));
      for (int second = 0; second < kInputs; ++second) {
        double error = first == second ? rows[1][first] * rows[1][first] - 5 : -4;
        for (size_t row = 2; row < rows.size(); ++row)
          error += rows[row][first] * rows[row][second];
        worst_covariance = std::max(worst_covariance, std::abs(error));
      }
    }
    // About four standard errors, for 512 samples.
    BOOST_TEST(worst_mean < 0.55);
    BOOST_TEST(worst_covariance < 1.2);
  }
}

BOOST_AUTO_TEST_CASE(they_give_away_no_sample_of_a_small_or_repetitive_class) {
  constexpr size_t kInputs = 200;
  struct Case {
    size_t different;
    int repeats;
  };
  for (const auto& [different, repeats] :
       {Case{1, 1}, Case{1, 50}, Case{2, 1}, Case{2, 40}, Case{5, 30}, Case{8, 1}, Case{30, 1}}) {
    BOOST_TEST_INFO_SCOPE(different << " samples, " << repeats << " times");
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    std::vector<float> values((different + 300) * kInputs);
    for (float& value : values) value = normal(random);
    const std::vector secrets(values.data(), values.data() + different * kInputs);
    std::vector<int32_t> labels(different + 300);
    std::fill_n(labels.begin(), different, 1);
    for (int copy = 1; copy < repeats; ++copy) {
      values.insert(values.end(), secrets.begin(), secrets.end());
      labels.insert(labels.end(), different, 1);
    }
    const auto rows = rows_of(
        train(test::context("highway"), *floats({kInputs}, values, labels), nullptr, kBrief), 1);

    // The best guess that moves from the mean along one row still misses by most of a deviation.
    double least = HUGE_VAL;
    for (size_t sample = 0; sample < different; ++sample) {
      for (size_t row = 1; row < rows.size(); ++row) {
        double squares = 0;
        double along = 0;
        double length = 1e-12;
        for (size_t input = 0; input < kInputs; ++input) {
          const double miss = secrets[sample * kInputs + input] - rows[0][input];
          squares += miss * miss;
          along += miss * rows[row][input];
          length += rows[row][input] * rows[row][input];
        }
        least = std::min(least, std::sqrt((squares - along * along / length) / kInputs));
      }
    }
    BOOST_TEST(least > 0.5);
  }
}

BOOST_AUTO_TEST_CASE(the_ranges_hold_no_value_of_a_sample) {
  // The last sample is a class of its own, and the lowest and the highest of the two columns.
  const auto data = floats({2}, {3.1, 1.2, 4.7, 2.3, 5.3, 1.9, 0.37, 7.13}, {0, 0, 0, 1});
  const std::vector<float> range =
      stored(train(test::context("highway"), *data, nullptr, kBrief), "input.range");
  BOOST_TEST(range == (std::vector<float>{0, 5.5, 0.125, 0, 1, 7.5, 0.5, 0}));
}

BOOST_AUTO_TEST_CASE(many_classes_or_inputs_get_fewer_directions) {
  const auto data = clusters({.classes = 100, .shape = {1000}}, 1);
  const Network network = train(test::context("highway"), *data, nullptr, kBrief);
  BOOST_TEST(rows_of(network, 0).size() == 5U);
}

BOOST_AUTO_TEST_SUITE_END()
