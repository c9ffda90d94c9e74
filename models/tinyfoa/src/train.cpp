#include <fmt/core.h>

#include <chrono>
#include <cmath>

#include "batches.hpp"
#include "ferrule/optim.hpp"
#include "ferrule/tape.hpp"
#include "ferrule/tinyfoa.hpp"

namespace ferrule::tinyfoa {
namespace {

using Clock = std::chrono::steady_clock;

void require_positive(const char* name, int64_t value) {
  if (value < 1) {
    throw InputError(fmt::format("tinyfoa: {} must be at least 1, not {}", name, value));
  }
}

void check_options(const TrainOptions& options) {
  require_positive("layers", options.layers);
  require_positive("width", options.width);
  require_positive("epochs", options.epochs);
  require_positive("slices", options.slices);
  require_positive("batch", options.batch);
  if (!std::isfinite(options.learning_rate) || options.learning_rate <= 0) {
    throw InputError(fmt::format("tinyfoa: the learning rate must be finite and above 0, not {}",
                                 options.learning_rate));
  }
}

// `epoch` counts from 0, and the schedule's own count from 1.
void freeze_diagonal_block(const Parameter& weight, int64_t slices, int64_t epoch) {
  const int64_t index = (epoch + 1) % slices;
  Block block;
  bool empty = false;
  for (const int64_t extent : weight.value().shape()) {
    const int64_t start = extent * index / slices;
    const int64_t stop = extent * (index + 1) / slices;
    block.start.push_back(start);
    block.stop.push_back(stop);
    empty = empty || start == stop;
  }
  if (slices == 1 || empty) {
    weight.unfreeze();
  } else {
    weight.freeze(block);
  }
}

// Returns the loss before the update.
Tensor step(const Network& network, optim::Optimizer& optimizer, const Batch& batch) {
  BinaryDense& layer = network.last_layer();
  // The finished layers run before the tape starts, so no gradient can reach them.
  const Tensor x = network.last_layer_input(batch.samples);
  Tape tape;
  Tensor loss = layer.training_loss(x, batch.labels);
  tape.stop();
  optimizer.step(tape.gradients(loss));
  clamp_in_place(layer.weight(), -1, 1);
  clamp_in_place(layer.bias(), -1, 1);
  return loss;
}

void advance(Progress& progress, int64_t samples, const Tensor& loss) {
  progress.samples_done += samples;
  if (!loss.context().holds_values()) return;
  const double value = loss.item();
  if (!std::isfinite(value)) {
    throw Error(fmt::format("tinyfoa: the loss became {}; try a lower learning rate", value));
  }
  const double before = progress.loss.value_or(0);
  progress.loss = before + (value - before) * samples / progress.samples_done;
}

}  // namespace

void train_last_layer(const Network& network, const Dataset& data, const TrainOptions& options,
                      const std::function<void(const Progress&)>& on_step) {
  check_options(options);
  network.check_fits(data);
  const BinaryDense& layer = network.last_layer();
  if (layer.finished()) throw InputError("tinyfoa: the last layer is finished; add a new one");
  const int64_t index = network.layer_count() - 1;
  optim::Adam adam({layer.weight(), layer.bias()}, {.learning_rate = options.learning_rate});

  for (int64_t epoch = 0; epoch < options.epochs; ++epoch) {
    freeze_diagonal_block(layer.weight(), options.slices, epoch);
    const std::vector<int64_t> order = options.shuffle
                                           ? shuffled_order(data.size(), options.seed, index, epoch)
                                           : stored_order(data.size());
    Progress progress{.layer = index, .epoch = epoch, .samples = data.size()};
    for_each_batch(network.context(), data, order, options.batch, [&](const Batch& batch) {
      advance(progress, batch.labels.shape(0), step(network, adam, batch));
      if (on_step) on_step(progress);
    });
  }
  layer.weight().unfreeze();
}

Network train(const Context& context, const Dataset& training, const Dataset* test,
              const TrainOptions& options, const Callbacks& callbacks) {
  check_options(options);
  context.set_seed(options.seed);
  Clock::time_point start = Clock::now();
  Network network(context, training);
  if (test != nullptr) network.check_fits(*test);

  for (int64_t layer = 0; layer < options.layers; ++layer) {
    network.add_layer(options.width);
    train_last_layer(network, training, options, callbacks.on_step);
    network.last_layer().finish();

    const std::chrono::duration<double> elapsed = Clock::now() - start;
    LayerResult result{.layer = layer, .train_seconds = elapsed.count()};
    if (test != nullptr && context.holds_values()) {
      result.test_accuracy = accuracy(network, *test, options.batch);
    }
    if (callbacks.on_layer) callbacks.on_layer(result);
    start = Clock::now();
  }
  return network;
}

double accuracy(const Network& network, const Dataset& data, int64_t batch) {
  require_positive("batch", batch);
  network.check_fits(data);
  int64_t correct = 0;
  for_each_batch(network.context(), data, stored_order(data.size()), batch, [&](const Batch& part) {
    correct += sum(eq(argmax(network.logits(part.samples)), part.labels)).item<int32_t>();
  });
  return static_cast<double>(correct) / static_cast<double>(data.size());
}

}  // namespace ferrule::tinyfoa
