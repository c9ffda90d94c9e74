// Short runs of TinyFoA and of the CNN example on Fashion-MNIST, with no fallback.
#include <nlohmann/json.hpp>

#include "cli/run.hpp"
#include "cnn.hpp"
#include "ferrule/data.hpp"
#include "vulkan/machine.hpp"

using namespace ferrule;

namespace training_test {

std::vector<double> tinyfoa_accuracies(const std::string& backend) {
  const test::Outcome outcome = test::run_ferrule(
      {"train", "--data", FERRULE_FASHION_MNIST, "--layers", "2", "--width", "128", "--epochs", "1",
       "--limit", "3000", "--config", VULKAN_CONFIG, "--backend", backend, "--strict", "--json"});
  BOOST_TEST_REQUIRE(outcome.status == 0, outcome.err);
  std::vector<double> accuracies;
  std::istringstream lines(outcome.out);
  for (std::string line; std::getline(lines, line);) {
    accuracies.push_back(nlohmann::json::parse(line).at("test_accuracy"));
  }
  return accuracies;
}

std::vector<double> cnn_losses(const Context& context) {
  constexpr int64_t kBatch = 32;
  const auto data = data::first_samples(data::open_dataset(FERRULE_FASHION_MNIST), 12 * kBatch);
  const nn::Layer network = cnn::make_network(context);
  optim::Adam adam(network.parameters(), {.learning_rate = cnn::kLearningRate});
  std::vector<double> losses;
  for (const data::Batch& batch : data::Batches(context, *data, {.size = kBatch})) {
    losses.push_back(cnn::train_step(network, adam, batch.samples, batch.labels).item());
  }
  return losses;
}

}  // namespace training_test

BOOST_FIXTURE_TEST_SUITE(training_test, test::Machine)

// A rounding can flip a bit, so the two networks differ, and only their accuracies compare.
BOOST_AUTO_TEST_CASE(tinyfoa_learns_as_on_highway) {
  const std::vector<double> wanted = tinyfoa_accuracies("highway");
  const std::vector<double> got = tinyfoa_accuracies("vulkan");
  BOOST_REQUIRE(got.size() == 2U);
  for (size_t layer = 0; layer < got.size(); ++layer) {
    BOOST_TEST_MESSAGE("accuracy " << got[layer] << ", and on highway " << wanted.at(layer));
    BOOST_TEST(std::abs(got[layer] - wanted.at(layer)) <= 0.02);
  }
  BOOST_TEST(got.back() > 0.5);
}

BOOST_AUTO_TEST_CASE(the_cnn_learns_as_on_highway) {
  const std::vector<double> wanted = cnn_losses(test::context("highway"));
  const std::vector<double> got = cnn_losses(open());
  for (size_t step = 0; step < wanted.size(); ++step) {
    BOOST_TEST_MESSAGE("loss " << got.at(step) << ", and on highway " << wanted[step]);
    BOOST_TEST(std::abs(got.at(step) - wanted[step]) <= 1e-3);
  }
  BOOST_TEST(got.back() < 0.75 * got.front());
}

BOOST_AUTO_TEST_SUITE_END()
