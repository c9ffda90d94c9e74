#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "ferrule/nn.hpp"
#include "ferrule/tinyfoa/dataset.hpp"

// Binary networks that learn one layer at a time, with no gradient between layers. From Huang and
// Aminifar, "TinyFoA: Memory Efficient Forward-Only Algorithm for On-Device Learning", AAAI 2025.
namespace ferrule::tinyfoa {

/// A dense layer with binary weights and activations, and a fixed random head of its own.
/// Parameters: weight [width, inputs] and bias. Buffers: head [classes, width] and scale.
class BinaryDense : public nn::Module {
 public:
  BinaryDense(int64_t width, int64_t classes);

  /// The loss of this layer's head on a batch. It also moves the running activation scale.
  Tensor training_loss(const Tensor& x, const Tensor& labels);
  /// The head's logits for this layer's output.
  Tensor classify(const Tensor& activations) const;
  /// Replaces the latent weights with binary ones, for good. A weight of 0 counts as positive.
  void finish();

  bool finished() const { return finished_; }
  const Parameter& weight() const { return weight_; }
  const Parameter& bias() const { return bias_; }

 private:
  void build(const Tensor& x) override;
  Tensor forward(const Tensor& x) override;
  Tensor binary_weight() const;
  void track_scale(const Tensor& sums);

  int64_t width_;
  int64_t classes_;
  Parameter weight_;
  Parameter bias_;
  Parameter head_;
  Parameter scale_;
  int64_t tracked_batches_ = 0;
  bool finished_ = false;
};

/// Input standardization, followed by binary layers of which only the last can still learn.
class Network {
 public:
  /// Has no layers yet. Takes its input shape, classes and input statistics from the data.
  Network(const Context& context, const Dataset& training);

  /// Finishes the last layer, and appends one whose first weights come from the context's seed.
  void add_layer(int64_t width);
  int64_t layer_count() const { return std::ssize(layers_); }
  BinaryDense& last_layer() const;

  /// What the last layer receives for a batch of raw samples.
  Tensor last_layer_input(const Tensor& samples) const;
  /// [count, classes] from the last layer's head. No row depends on the others.
  Tensor logits(const Tensor& samples) const;

  /// An InputError unless the data has samples, of this network's shape and classes.
  void check_fits(const Dataset& data) const;
  /// "input.mean" and "input.deviation", then "layer0.weight" and so on.
  std::vector<NamedParameter> named_parameters() const;
  const Context& context() const { return context_; }

 private:
  Context context_;
  Shape sample_shape_;
  int64_t classes_;
  nn::Layer standardize_;
  std::vector<nn::Layer> layers_;
};

/// Which weights learn when.
enum class Schedule {
  /// In epoch e, counted from 1, diagonal block e mod `slices` stays fixed and the rest learns.
  freeze,
};

struct TrainOptions {
  int64_t layers = 2;
  int64_t width = 512;
  /// Passes over the data for each layer.
  int64_t epochs = 1;
  Schedule schedule = Schedule::freeze;
  /// A layer's weights are cut into slices x slices blocks. With 1, all of them always learn.
  int64_t slices = 2;
  double learning_rate = 1e-3;
  int64_t batch = 100;
  /// Decides the first weights and the order of the samples, alike on every platform and backend.
  uint64_t seed = 0;
  bool shuffle = true;
};

/// The state after a step. Layers and epochs count from 0.
struct Progress {
  int64_t layer = 0;
  int64_t epoch = 0;
  int64_t samples_done = 0;
  int64_t samples = 0;
  /// The mean over this epoch so far. Absent on a backend that holds no values.
  std::optional<double> loss;
};

struct LayerResult {
  int64_t layer = 0;
  /// From 0 to 1. Absent without a test set, or on a backend that holds no values.
  std::optional<double> test_accuracy;
  /// Wall time, with all that it takes to produce the layer's inputs, and without testing.
  double train_seconds = 0;
};

/// Either may be empty. An exception from one stops the training.
struct Callbacks {
  std::function<void(const Progress&)> on_step;
  std::function<void(const LayerResult&)> on_layer;
};

/// Trains a new network, and tests it after each layer unless `test` is null. It restarts the
/// context's seed.
Network train(const Context& context, const Dataset& training, const Dataset* test,
              const TrainOptions& options = {}, const Callbacks& callbacks = {});

/// Trains the last layer for `options.epochs` with a new optimizer, and leaves it unfinished.
void train_last_layer(const Network& network, const Dataset& data, const TrainOptions& options,
                      const std::function<void(const Progress&)>& on_step = {});

/// The share of the samples that the last layer labels correctly.
double accuracy(const Network& network, const Dataset& data, int64_t batch = 100);

}  // namespace ferrule::tinyfoa
