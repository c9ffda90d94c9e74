#pragma once

#include "ferrule/nn.hpp"

namespace ferrule::tinyfoa {

/// Rows of bits can be cut only between words.
inline constexpr int64_t kWordBits = 64;

/// A random head asks each unit to split the classes at random. Units cannot do so for many, and
/// the head must then come from the data.
inline constexpr int64_t kMostClassesForRandomHead = 10;

enum class Readout {
  /// The paper's: a fixed head on activations of 0 and a scale. Only the last layer's counts.
  fixed,
  /// A trained head with a bias, on activations of -1 and +1. The layers' logits are averaged.
  votes,
};

struct Range {
  int64_t start = 0;
  int64_t stop = 0;

  int64_t size() const { return stop - start; }
};

/// A layer's weights, seen as [positions, outputs, inputs * taps]. A dense layer has one position
/// and one tap; a locally connected one has an output for each channel, and nine taps.
struct Geometry {
  int64_t positions = 1;
  int64_t outputs = 0;
  int64_t inputs = 0;
  int64_t taps = 1;

  Shape block_shape(Range rows, Range columns) const {
    return {positions, rows.size(), columns.size() * taps};
  }
  int64_t weight_count() const { return Shape{positions, outputs, inputs, taps}.element_count(); }
};

/// Some of a layer's latent weights.
struct LatentPart {
  Range rows;
  Range columns;
  Parameter values;
  /// The sum of each row's magnitudes.
  Tensor magnitudes;
};

/// Adam for a LatentPart. A step also clamps the weights, and renews their signs and magnitudes.
class PartOptimizer {
 public:
  virtual ~PartOptimizer() = default;

  /// `dz` is the part's rows of the gradient of z, and `input` is from block_input().
  virtual void step(const Tensor& dz, const Tensor& input, double learning_rate) = 0;
  virtual std::vector<NamedParameter> state() const = 0;
};

/// A layer with a bit for each weight and each activation, and a linear head of its own. It
/// maps flat rows, of f32 or of bits, to rows of bits. The latent weights are its trainer's.
///
/// A weight's bit is set where its latent value is above 0, and stands for +weight_scale; otherwise
/// it stands for -weight_scale. To a fixed head, a set activation stands for activation_scale.
class BinaryLayer : public nn::Module {
 public:
  const Geometry& geometry() const { return geometry_; }
  int64_t output_features() const { return geometry_.outputs * geometry_.positions; }
  const Parameter& bias() const { return bias_; }
  const Parameter& weight_scale() const { return weight_scale_; }
  /// The layer sees x - input_mean. Inputs that share an offset would otherwise move all of a
  /// unit's weights the same way.
  const Parameter& input_mean() const { return input_mean_; }
  const Parameter& activation_scale() const { return activation_scale_; }
  /// [classes, output features]. It is a buffer where it never learns.
  const Parameter& head() const { return head_; }
  bool votes() const { return readout_ == Readout::votes; }
  /// [classes], for a layer that votes.
  const Parameter& head_bias() const { return head_bias_; }
  /// Sets the head from rows that weigh activations of 0 and 1, as a fixed head's do.
  void set_head(const Tensor& rows) const;

  /// The head's logits for this layer's output.
  Tensor classify(const Tensor& bits) const;

  // For training. Rows are outputs, and columns are inputs.

  /// z [batch, outputs, ...], before the activation.
  virtual Tensor sums(const Tensor& x) const = 0;
  /// The head's loss. It moves the running statistics `share` of the way to this batch's.
  Tensor loss(const Tensor& z, const Tensor& labels, double share);
  /// Those that learn by the tape, apart from the bias.
  virtual std::vector<Parameter> activation_parameters() const { return {}; }
  /// Called when the last step is done. The layer may then cache what speeds up its forward pass.
  virtual void finish() {}
  virtual void drop_cache() {}

  /// Some columns of the input, in the form that a PartOptimizer takes.
  virtual Tensor block_input(const Tensor& x, Range columns) const = 0;
  virtual std::unique_ptr<PartOptimizer> optimizer_for(const LatentPart& part) const = 0;
  /// -1 and +1, in the shape of a block.
  Tensor signs(Range rows, Range columns) const;
  /// Renews the part's signs and magnitudes from its values.
  void repack(const LatentPart& part) const;

 protected:
  BinaryLayer(const char* kind, const Geometry& geometry, int64_t classes, Readout readout)
      : Module(kind), geometry_(geometry), classes_(classes), readout_(readout) {}

  void declare(const Context& context, const Shape& weight, const Shape& bias,
               const nn::Initializer& bias_initializer);
  const Tensor& weight_bits() const { return weight_; }
  void store_signs(const LatentPart& part) const;
  /// Some features of x in f32.
  static Tensor input_values(const Tensor& x, Range features);

  /// A value that is above 0 where an activation is set.
  virtual Tensor threshold_input(const Tensor& z) { return z; }
  struct Activations {
    Tensor values;
    /// What each set one stands for.
    Tensor scale;
  };
  virtual Activations activate(const Tensor& z) = 0;

 private:
  Tensor forward(const Tensor& x) final;
  Tensor bit_rows(Range rows) const;

  Geometry geometry_;
  int64_t classes_;
  Readout readout_;
  Parameter weight_;
  Parameter weight_scale_;
  Parameter bias_;
  Parameter input_mean_;
  Parameter activation_scale_;
  Parameter head_;
  Parameter head_bias_;
};

/// h = sign(z) if it votes, and otherwise relu(binarize(z)).
nn::Layer binary_dense(int64_t inputs, int64_t width, int64_t classes, Readout readout);
/// 3 x 3 windows over [channels, height, width], and h = binarize(relu(batch_norm(z))).
nn::Layer binary_locally_connected(const Shape& image, int64_t channels, int64_t classes);

}  // namespace ferrule::tinyfoa
