// Plans, trains, saves and reloads the network of cnn.hpp on Fashion-MNIST.
#include "cnn.hpp"

#include <charconv>
#include <ferrule/plan.hpp>
#include <ferrule/tinyfoa/dataset.hpp>
#include <iostream>
#include <numeric>
#include <random>

using namespace ferrule;

namespace {

int64_t positive_number(const std::string& name, const std::string& text) {
  int64_t number = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end || number < 1) {
    throw InputError(name + " must be a positive whole number, not '" + text + "'");
  }
  return number;
}

Plan plan_training_step() {
  const Planner planner;
  const nn::Layer network = cnn::make_network(planner.context());
  optim::Adam adam(network.parameters());
  const Tensor pixels =
      planner.context().zeros({cnn::kBatchSize, cnn::kSide, cnn::kSide}, DType::u8);
  const Tensor labels = planner.context().zeros({cnn::kBatchSize}, DType::i32);
  return planner.run(network, [&] { return cnn::train_step(network, adam, pixels, labels); });
}

/// Visits all the samples, in an order that depends on the seed.
template <class Visit>
void for_each_batch(const Context& context, const tinyfoa::Dataset& data, uint32_t seed,
                    const Visit& visit) {
  std::vector<int64_t> order(data.size());
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(seed));
  for (int64_t first = 0; first < data.size(); first += cnn::kBatchSize) {
    const int64_t count = std::min(cnn::kBatchSize, data.size() - first);
    visit(data.read(context, std::span(order).subspan(first, count)));
  }
}

double accuracy(const Context& context, const nn::Layer& network, const tinyfoa::Dataset& data) {
  double correct = 0;
  for_each_batch(context, data, 0, [&](const tinyfoa::Batch& batch) {
    const Tensor predicted = argmax(network(cnn::images_from(batch.samples)), -1);
    correct += sum(eq(predicted, batch.labels)).item<int32_t>();
  });
  return 100 * correct / static_cast<double>(data.size());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 5) throw InputError("usage: cnn [DATA_FOLDER [EPOCHS [SAMPLE_LIMIT [WEIGHTS_FILE]]]]");
  const std::string folder = argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist";
  const int64_t epochs = argc > 2 ? positive_number("EPOCHS", argv[2]) : 3;
  const int64_t limit = argc > 3 ? positive_number("SAMPLE_LIMIT", argv[3]) : INT64_MAX;
  const std::string weights_file = argc > 4 ? argv[4] : "cnn.safetensors";
  const auto train = first_samples(tinyfoa::open_dataset(folder), limit);
  const auto test =
      first_samples(tinyfoa::open_dataset(folder, {.split = tinyfoa::Split::test}), limit);

  const Context context = Context::open();
  const nn::Layer network = cnn::make_network(context);
  std::cout << network.summary() << "\nOne training step:\n" << plan_training_step() << '\n';

  optim::Adam adam(network.parameters());
  const int64_t batches = (train->size() + cnn::kBatchSize - 1) / cnn::kBatchSize;
  const optim::Schedule schedule = optim::cosine_schedule(cnn::kLearningRate, epochs * batches);
  int64_t step = 0;
  double trained_accuracy = 0;
  for (int64_t epoch = 1; epoch <= epochs; ++epoch) {
    double loss = 0;
    for_each_batch(context, *train, epoch, [&](const tinyfoa::Batch& batch) {
      adam.set_learning_rate(schedule(step++));
      loss += cnn::train_step(network, adam, batch.samples, batch.labels).item();
    });
    trained_accuracy = accuracy(context, network, *test);
    std::cout << "epoch " << epoch << ": loss " << loss / static_cast<double>(batches)
              << ", test accuracy " << trained_accuracy << "%\n"
              << std::flush;
  }

  save_weights(network, weights_file);
  const nn::Layer reloaded = cnn::make_network(context);
  load_weights(reloaded, weights_file);
  if (accuracy(context, reloaded, *test) != trained_accuracy) {
    throw Error("the network reloaded from " + weights_file + " has another accuracy");
  }
  std::cout << "reloaded from " << weights_file << ": the same " << trained_accuracy << "%\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
