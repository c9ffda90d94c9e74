#pragma once

#include "ferrule/tinyfoa.hpp"
#include "layers/binary_layer.hpp"

namespace ferrule::tinyfoa {

// Streams of a run's seed. The context's own and those of the latent weights lie far below.
inline constexpr uint64_t kNoiseStream = uint64_t{1} << 61;
inline constexpr uint64_t kRehearsalStream = uint64_t{2} << 61;
inline constexpr uint64_t kComparisonStream = uint64_t{3} << 61;

/// What fine-tuning knows of a model's earlier data. See rehearsal/class_statistics.hpp.
struct ClassStatistics {
  /// f32 [classes]: how many samples each had.
  Parameter sizes;
  /// f32 [classes, 2 + directions, inputs]
  Parameter values;

  bool defined() const { return values.defined(); }
};

namespace detail {

/// What a Network holds, in the form that the trainer and the file reader build up.
class Model {
 public:
  /// Inference always runs on this many rows, since a backend may round differently for another
  /// number, and a prediction would then depend on the size of its batch.
  static constexpr int64_t kInferenceRows = 32;

  Model(const Context& context, Schema schema, Architecture architecture, Readout readout);

  /// Its parameters are placeholders, drawn from the context's next seeds.
  void add_layer(int64_t width);
  /// A model that shares the first `count` layers.
  Model first_layers(int64_t count) const;

  const Context& context() const { return context_; }
  const Schema& schema() const { return schema_; }
  Architecture architecture() const { return architecture_; }
  bool votes() const { return readout_ == Readout::votes; }
  std::vector<int64_t> widths() const;
  int64_t layer_count() const { return std::ssize(layers_); }
  const nn::Layer& input() const { return input_; }
  /// A ValueRange for each group of inputs. Undefined in a model of release 1.0.
  const Parameter& input_range() const { return input_range_; }
  Shape input_range_shape() const;
  void set_input_range(const Tensor& range) { input_range_ = Parameter::buffer(range); }
  /// Undefined in a model of release 1.0, and in a checkpoint.
  const ClassStatistics& statistics() const { return statistics_; }
  Shape statistics_shape() const;
  void set_statistics(ClassStatistics statistics) { statistics_ = std::move(statistics); }
  const nn::Layer& layer(int64_t index) const { return layers_.at(index); }
  BinaryLayer& binary_layer(int64_t index) const;

  Tensor logits(const Tensor& samples) const;
  std::vector<NamedParameter> named_parameters() const;

 private:
  Context context_;
  Schema schema_;
  Architecture architecture_;
  Readout readout_;
  nn::Layer input_;
  Parameter input_range_;
  ClassStatistics statistics_;
  std::vector<nn::Layer> layers_;
};

struct NetworkAccess {
  static Network network(std::shared_ptr<const Model> model) { return Network(std::move(model)); }
  static const Model& model(const Network& network) { return *network.model_; }
};

}  // namespace detail

using detail::Model;
using detail::NetworkAccess;

/// Gives a layer its own copies of another's parameters.
void copy_parameters(const nn::Layer& from, const nn::Layer& to);

}  // namespace ferrule::tinyfoa
