#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::tinyfoa;
using namespace ferrule::tinyfoa::fixtures;

namespace fine_tuning_test {

const Clusters kFive{.classes = 5, .shape = {4, 4}, .noise = 0.5};

/// Some of the classes, under their own names, and moved by `shift` as another person's might be.
std::unique_ptr<Dataset> only(const std::vector<int32_t>& classes, int each, uint32_t seed,
                              float shift = 0) {
  const std::vector<float> all = kFive.values(each, seed);
  std::vector<float> values;
  std::vector<int32_t> labels;
  for (int sample = 0; sample < each * kFive.classes; ++sample) {
    if (std::ranges::count(classes, sample % kFive.classes) == 0) continue;
    labels.push_back(sample % kFive.classes);
    for (int input = 0; input < 16; ++input) values.push_back(all[sample * 16 + input] + shift);
  }
  return floats(kFive.shape, values, labels);
}

TrainOptions fresh(Architecture architecture = Architecture::fully_connected) {
  return {
      .architecture = architecture, .width = 128, .channels = {8, 8}, .epochs = 30, .batch = 50};
}

struct Tuning {
  Context context = test::context("highway");
  std::string notes;
  std::optional<FineTuning> report;

  Network tune(const Network& original, const Dataset& data, const Dataset* test = nullptr) {
    return train(context, data, test, {.from = original, .epochs = 5},
                 {.on_layer = [&](const LayerResult& result) { report = result.fine_tuning; },
                  .on_note = [&](const std::string& note) { notes += note + "\n"; }});
  }
  bool noted(const std::string& words) const { return notes.find(words) != std::string::npos; }
};

}  // namespace fine_tuning_test

BOOST_FIXTURE_TEST_SUITE(fine_tuning_test, Tuning)

BOOST_AUTO_TEST_CASE(absent_classes_are_kept_through_several_rounds) {
  const auto all = clusters(kFive, 40, 2);
  for (const Architecture architecture : kArchitectures) {
    BOOST_TEST_INFO_SCOPE(name_of(architecture));
    Network network = train(context, *clusters(kFive, 60), nullptr, fresh(architecture));
    const double before = evaluate(network, *all).accuracy;
    BOOST_TEST(before > 0.95);
    for (const int32_t label : {0, 1, 0}) network = tune(network, *only({label}, 100, 3, 0.3));
    BOOST_TEST(evaluate(network, *all).accuracy >= before - 0.03);
    BOOST_TEST(noted(R"(it has no samples of "1", "2", "3", "4")"));
  }
}

BOOST_AUTO_TEST_CASE(classes_that_are_not_normally_distributed_are_kept) {
  // Each class has two opposite squares of a board, and a third one lies beside it.
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(0, 1);
  std::vector<float> values;
  std::vector<int32_t> labels;
  for (int sample = 0; sample < 600; ++sample) {
    const int square = sample % 6;
    const int column = square / 2;
    values.push_back(static_cast<float>(column) + 0.7F * uniform(random));
    values.push_back(static_cast<float>(square % 2) + 0.7F * uniform(random));
    labels.push_back(square >= 4 ? 0 : 1 + (column + square) % 2);
  }
  const auto board = floats({2}, values, labels);
  const Network network = train(context, *board, nullptr, {.width = 256});
  const double before = evaluate(network, *board).accuracy;
  BOOST_TEST(before > 0.95);
  const auto beside = floats({2}, {2.1, 0.1, 2.5, 0.6, 2.3, 1.2, 2.6, 1.5}, {0, 0, 0, 0});
  BOOST_TEST(evaluate(tune(network, *beside), *board).accuracy >= before - 0.05);
}

BOOST_AUTO_TEST_CASE(a_new_class_is_added_after_the_others) {
  const auto all = clusters(kFive, 40, 2);
  for (const Architecture architecture : kArchitectures) {
    BOOST_TEST_INFO_SCOPE(name_of(architecture));
    const Network network =
        train(context, *only({0, 1, 2, 3}, 60, 1), nullptr, fresh(architecture));
    const Network grown = tune(network, *only({4}, 20, 3));
    BOOST_TEST(grown.schema().class_names == all->schema().class_names);
    BOOST_TEST(noted("adding \"4\""));
    BOOST_TEST(evaluate(grown, *all).accuracy > 0.95);
    // The new class has statistics of its own now.
    BOOST_TEST(evaluate(tune(grown, *only({0}, 20, 4)), *all).accuracy > 0.95);
  }
}

BOOST_AUTO_TEST_CASE(a_class_of_three_samples_is_kept) {
  const Network network = train(context, *only({0, 1, 2, 3}, 60, 1), nullptr, fresh());
  const Network grown = tune(network, *only({4}, 3, 3));
  const auto rare = only({4}, 100, 2);
  BOOST_TEST(evaluate(grown, *rare).accuracy > 0.7);
  BOOST_TEST(evaluate(tune(grown, *only({0, 1}, 50, 4)), *rare).accuracy > 0.7);
}

BOOST_AUTO_TEST_CASE(it_adapts_and_reports_before_and_after) {
  const Network network = train(context, *clusters(kFive, 60), nullptr, fresh());
  const auto test = only({0, 1, 2, 3, 4}, 40, 2, 2);
  const Network tuned = tune(network, *only({0, 1, 2, 3, 4}, 30, 3, 2), test.get());
  const FineTuning result = report.value_or(FineTuning());
  BOOST_TEST(result.new_data.before == evaluate(network, *test).accuracy);
  BOOST_TEST(result.new_data.after == evaluate(tuned, *test).accuracy);
  BOOST_TEST(result.new_data.before < 0.9);
  BOOST_TEST(result.new_data.after > 0.95);
  BOOST_TEST(result.earlier_data.value_or(AccuracyChange()).after > 0.95);
  BOOST_TEST(evaluate(tuned, *clusters(kFive, 40, 2)).accuracy > 0.95);
}

BOOST_AUTO_TEST_CASE(numbers_do_not_become_new_classes_beside_names) {
  const auto data = clusters(kFive, 10);
  const Network network =
      train(context, Renamed(*data, {"a", "b", "c", "d", "e"}), nullptr, {.width = 8, .epochs = 1});
  CHECK_ERROR(InputError, tune(network, *data), "its classes are the numbers \"0\"");
}

BOOST_AUTO_TEST_CASE(the_plan_predicts_the_peak_of_the_tensors) {
  const Clusters wide{.classes = 3, .shape = {3000}};
  const Network network = train(context, *clusters(wide, 10), nullptr, {.width = 64, .epochs = 1});
  const auto data = first_samples(clusters(wide, 1, 2), 2);
  const TrainOptions options{.from = network, .epochs = 1};
  const Context measured = test::context("highway");
  const size_t planned = plan(measured, *data, options).tensor_bytes;
  train(measured, *data, nullptr, options);
  const auto peak = static_cast<double>(measured.memory_statistics().peak_bytes);
  BOOST_TEST(std::abs(peak / static_cast<double>(planned) - 1) < 0.02);
}

BOOST_AUTO_TEST_SUITE_END()
