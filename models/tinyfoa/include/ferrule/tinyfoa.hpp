#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "ferrule/device.hpp"
#include "ferrule/parameter.hpp"
#include "ferrule/tinyfoa/dataset.hpp"

// Binary networks that learn one layer at a time, with no gradient between layers. From Huang and
// Aminifar, "TinyFoA: Memory Efficient Forward-Only Algorithm for On-Device Learning", AAAI 2025.
namespace ferrule::tinyfoa {

namespace detail {
class Model;
struct NetworkAccess;
}  // namespace detail

#pragma GCC visibility push(default)

enum class Architecture { fully_connected, locally_connected };

inline constexpr int64_t kMaxLayers = 1024;
/// Two such layers already have a trillion weights.
inline constexpr int64_t kMaxWidth = 1 << 20;

/// A network from train() or load(), whose layers hold only bits, scales and biases. It is a cheap
/// handle, and never changes.
class Network {
 public:
  /// A file that is damaged, or is no model of a known version, is an InputError.
  static Network load(const Context& context, const std::string& path);
  /// Writes one safetensors file, atomically.
  void save(const std::string& path) const;

  /// [count, classes] for raw samples [count, sample shape...]. No row depends on the others.
  Tensor logits(const Tensor& samples) const;

  const Context& context() const;
  const Schema& schema() const;
  Architecture architecture() const;
  /// Each layer's units, or its channels.
  std::vector<int64_t> widths() const;
  /// "input.mean" and the other statistics, then "layer0.weight" and so on, as in the file.
  std::vector<NamedParameter> named_parameters() const;

 private:
  friend struct detail::NetworkAccess;
  explicit Network(std::shared_ptr<const detail::Model> model) : model_(std::move(model)) {}

  std::shared_ptr<const detail::Model> model_;
};

/// Which of a layer's slices x slices blocks of weights learn when.
enum class Schedule {
  /// One block at a time, and only that block has a gradient and Adam's state.
  slice,
  /// In epoch e, counted from 1, all but diagonal block e mod `slices`.
  freeze,
};

struct TrainOptions {
  Architecture architecture = Architecture::fully_connected;
  /// For a fully connected network.
  int64_t layers = 2;
  int64_t width = 512;
  /// For a locally connected one: an entry for each layer.
  std::vector<int64_t> channels{16, 32};
  /// A network to fine-tune, which replaces the four options above. It is left as it is. The result
  /// keeps the classes that the data lacks, and has the data's new ones after them.
  std::optional<Network> from;

  /// Passes over the data for each layer. 0: as few as make 600 steps, but at most 100
  /// unless the blocks are many.
  int64_t epochs = 0;
  Schedule schedule = Schedule::slice;
  int64_t slices = 2;
  /// 0: a rate that suits the architecture, the width and the number of steps.
  double learning_rate = 0;
  /// Lowers the rate to 0 along a cosine, over each layer's steps.
  bool decay = true;
  int64_t batch = 100;
  /// Decides the first weights and the order of the samples, alike on every platform and backend.
  uint64_t seed = 0;
  bool shuffle = true;

  /// The most bytes that the whole process may have resident, or 0 for no limit. To meet it, the
  /// trainer keeps idle weights in a scratch file, cuts more slices, and last lowers the batch.
  size_t memory_budget = 0;
  /// The folder for scratch files. Empty: $TMPDIR, or else /var/tmp.
  std::string scratch;
  /// A file that is replaced atomically from time to time, and when a callback stops the run. It is
  /// left for the caller to remove, and a short run writes none. It serves one run at a time.
  std::string checkpoint;
  /// Goes on from the checkpoint, which must exist, to the same result as an unbroken run. Without
  /// this, an earlier checkpoint is renamed to end in .old.
  bool resume = false;
  /// The time between checkpoints. Absent: 30 seconds, and up to 10 minutes for a large one.
  std::optional<double> checkpoint_seconds;
  /// Skips check_scale() of the test set, and of the data for fine-tuning.
  bool any_scale = false;
};

/// How a run would go, and what it would need.
struct TrainingPlan {
  /// Weights and biases.
  int64_t parameters = 0;
  /// The tensors of the finished network.
  size_t weight_bytes = 0;
  /// The peak of the whole process's resident memory, and the part of it that tensors take.
  size_t peak_bytes = 0;
  size_t tensor_bytes = 0;

  int64_t epochs = 0;
  /// The first layer's.
  double learning_rate = 0;
  int64_t slices = 0;
  int64_t batch = 0;
  /// Whether the latent weights of idle blocks wait in a scratch file.
  bool spills = false;
};

/// Runs a step of each layer on the void backend. A budget that cannot be met is an InputError
/// that gives the smallest one that can.
TrainingPlan plan(const Context& context, const Dataset& training, const TrainOptions& options);
/// What the context's backends would decline in setting up each layer of that plan, in three steps
/// of it and in testing it. No kernel of theirs runs.
std::vector<DeclinedCall> declined_calls(const Context& context, const Dataset& training,
                                         const TrainOptions& options, const TrainingPlan& plan);

/// The state after a step. Layers and epochs count from 0.
struct Progress {
  int64_t layer = 0;
  int64_t epoch = 0;
  int64_t samples_done = 0;
  int64_t samples = 0;
  /// The mean over this epoch so far. Absent on a backend that holds no values. A device is asked
  /// for it only every 128 steps and as an epoch ends, so it lags there, and is absent at first.
  std::optional<double> loss;
};

/// Accuracies, from 0 to 1.
struct AccuracyChange {
  double before = 0;
  double after = 0;
};

struct FineTuning {
  /// On the test set, or on the training set if there is none.
  AccuracyChange new_data;
  /// On draws from the original's statistics of its classes, which a model of release 1.0 lacks.
  std::optional<AccuracyChange> earlier_data;
};

struct LayerResult {
  int64_t layer = 0;
  /// From 0 to 1. Absent without a test set, or on a backend that holds no values.
  std::optional<double> test_accuracy;
  /// Wall time, with all that it takes to produce the layer's inputs, and without testing.
  double train_seconds = 0;
  /// With the last layer of a fine-tuned network.
  std::optional<FineTuning> fine_tuning;
};

using NoteTaker = std::function<void(const std::string&)>;

/// Any may be empty. An exception from one stops the training, after a checkpoint of every step.
struct Callbacks {
  std::function<void(const TrainingPlan&)> on_start;
  std::function<void(const Progress&)> on_step;
  /// A resumed run calls this for the layers that were already finished too.
  std::function<void(const LayerResult&)> on_layer;
  /// After each checkpoint that is written by the clock.
  std::function<void()> on_checkpoint;
  /// Is told of each sample that is left out as a glitch, or lies far from the training data, and
  /// of the classes that fine-tuning adds or has no samples of.
  NoteTaker on_note;
  /// Before each batch that a layer reads, between layers too: the place to stop a run promptly.
  std::function<void()> on_batch;
};

/// Trains a network, and tests it after each layer unless `test` is null. It restarts the context's
/// seed, and limits the context's cache of buffers to what the plan allows.
Network train(const Context& context, const Dataset& training, const Dataset* test,
              const TrainOptions& options = {}, const Callbacks& callbacks = {});

/// The DataOptions::schema under which a checkpoint's data reads as it did for its run, if an
/// earlier release began that run and so may have chosen other columns.
std::optional<Schema> schema_to_resume(const Context& context, const std::string& checkpoint);

/// Data in other units than the network's training data is an InputError that names the column. A
/// few samples that lie far off only get a note each. logits() and evaluate() do not check this.
void check_scale(const Network& network, const Dataset& data, const NoteTaker& on_note = {});

struct Evaluation {
  int64_t samples = 0;
  double accuracy = 0;
  /// The number of samples for each (true class, predicted class) that occurs, by the network's
  /// classes.
  std::map<std::pair<int32_t, int32_t>, int64_t> confusion;
};

/// Classes are matched by name, and one that the network lacks is an InputError.
Evaluation evaluate(const Network& network, const Dataset& data);

#pragma GCC visibility pop
}  // namespace ferrule::tinyfoa
