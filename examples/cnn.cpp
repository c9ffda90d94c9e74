// Plans, trains, saves and reloads the network of cnn.hpp on Fashion-MNIST.
#include "cnn.hpp"

#include <charconv>
#include <ferrule/data.hpp>
#include <ferrule/plan.hpp>
#include <iostream>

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

double accuracy(const Context& context, const nn::Layer& network, const data::Dataset& test) {
  double correct = 0;
  for (const data::Batch& batch : data::Batches(context, test, {.shuffle = false})) {
    const Tensor predicted = argmax(network(cnn::images_from(batch.samples)), -1);
    correct += sum(eq(predicted, batch.labels)).item<int32_t>();
  }
  return 100 * correct / static_cast<double>(test.size());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 5) throw InputError("usage: cnn [DATA_FOLDER [EPOCHS [SAMPLE_LIMIT [WEIGHTS_FILE]]]]");
  const std::string folder = argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist";
  const int64_t epochs = argc > 2 ? positive_number("EPOCHS", argv[2]) : 3;
  const int64_t limit = argc > 3 ? positive_number("SAMPLE_LIMIT", argv[3]) : INT64_MAX;
  const std::string weights_file = argc > 4 ? argv[4] : "cnn.safetensors";
  const auto train = first_samples(data::open_dataset(folder), limit);
  const auto test = first_samples(data::open_dataset(folder, {.split = data::Split::test}), limit);

  const Context context = Context::open();
  const nn::Layer network = cnn::make_network(context);
  std::cout << network.summary() << "\nOne training step:\n" << plan_training_step() << '\n';

  optim::Adam adam(network.parameters());
  const int64_t batches = data::Batches(context, *train, {.size = cnn::kBatchSize}).size();
  const optim::Schedule schedule = optim::cosine_schedule(cnn::kLearningRate, epochs * batches);
  int64_t step = 0;
  double trained_accuracy = 0;
  for (int64_t epoch = 1; epoch <= epochs; ++epoch) {
    double loss = 0;
    const data::BatchOptions order{.size = cnn::kBatchSize, .epoch = static_cast<uint64_t>(epoch)};
    for (const data::Batch& batch : data::Batches(context, *train, order)) {
      adam.set_learning_rate(schedule(step++));
      loss += cnn::train_step(network, adam, batch.samples, batch.labels).item();
    }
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
