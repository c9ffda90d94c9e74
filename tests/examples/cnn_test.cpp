#include "cnn.hpp"

#include <fstream>
#include <numeric>

#include "ferrule/data.hpp"
#include "ferrule/plan.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace cnn_test {

/// The example's training step, on one blank batch.
struct Training {
  Training(const Context& context, int64_t batch_size)
      : network(cnn::make_network(context)),
        adam(network.parameters(), {.learning_rate = cnn::kLearningRate}),
        pixels(context.ones({batch_size, cnn::kSide, cnn::kSide}, DType::u8)),
        labels(context.zeros({batch_size}, DType::i32)) {}

  Tensor step() { return cnn::train_step(network, adam, pixels, labels); }

  nn::Layer network;
  optim::Adam adam;
  Tensor pixels;
  Tensor labels;
};

// The same formula as in tools/peers/cnn_torch.py.
void assign_formula_weights(const Context& context, const nn::Layer& network) {
  uint32_t state = 1;
  double bound = 0;
  for (const Parameter& parameter : network.parameters()) {
    const Shape shape = parameter.value().shape();
    const int64_t fan_in = shape.element_count() / shape[0];
    if (shape.rank() > 1) bound = 1 / std::sqrt(static_cast<double>(fan_in));
    std::vector<float> values(shape.element_count());
    for (float& value : values) {
      state = state * 1664525 + 1013904223;
      value = static_cast<float>((state / 0x1p31 - 1) * bound);
    }
    parameter.assign(context.from_data(shape, values));
  }
}

}  // namespace cnn_test

BOOST_AUTO_TEST_SUITE(cnn_test)

BOOST_AUTO_TEST_CASE(twenty_adam_steps_track_pytorch) {
  std::vector<double> expected;
  std::ifstream fixture(test::source_dir() / "tests/examples/cnn_losses.txt");
  for (double loss = 0; fixture >> loss;) expected.push_back(loss);
  BOOST_REQUIRE(expected.size() == 20U);

  const Context context = test::context("highway");
  const auto data = data::open_dataset(FERRULE_FASHION_MNIST);
  const nn::Layer network = cnn::make_network(context);
  assign_formula_weights(context, network);
  optim::Adam adam(network.parameters(), {.learning_rate = cnn::kLearningRate});
  std::vector<int64_t> indices(cnn::kBatchSize);
  for (int64_t step = 0; step < std::ssize(expected); ++step) {
    std::iota(indices.begin(), indices.end(), step * cnn::kBatchSize);
    const data::Batch batch = data->read(context, indices);
    const double loss = cnn::train_step(network, adam, batch.samples, batch.labels).item();
    BOOST_TEST(std::abs(loss - expected[step]) <= 1e-3,
               "step " << step << " is off by " << loss - expected[step]);
  }
}

BOOST_AUTO_TEST_CASE(the_planned_peak_is_within_5_percent_of_the_measured_one) {
  const Planner planner;
  Training planned(planner.context(), cnn::kBatchSize);
  const Plan plan = planner.run(planned.network, [&] { return planned.step(); });

  const Context context = test::context("highway");
  Training real(context, cnn::kBatchSize);
  for (int step = 0; step < 5; ++step) real.step();
  const auto measured = static_cast<double>(context.memory_statistics().peak_bytes);
  BOOST_TEST(std::abs(static_cast<double>(plan.peak_bytes) - measured) <= 0.05 * measured,
             "planned " << plan.peak_bytes << " bytes, and measured " << int64_t(measured));
  BOOST_TEST(plan.parameters ==
             (16 * 9 + 16) + (32 * 16 * 9 + 32) + (128 * 32 * 7 * 7 + 128) + (10 * 128 + 10));
}

BOOST_AUTO_TEST_CASE(live_bytes_are_equal_after_10_and_1000_steps) {
  const Context context = Context::open({.chain = {"highway"}, .threads = 1, .strict = true});
  Training training(context, 2);
  for (int step = 0; step < 10; ++step) training.step();
  const size_t after_ten = context.memory_statistics().live_bytes;
  for (int step = 10; step < 1000; ++step) training.step();
  BOOST_TEST(after_ten > 0U);
  BOOST_TEST(context.memory_statistics().live_bytes == after_ten);
}

BOOST_AUTO_TEST_SUITE_END()
