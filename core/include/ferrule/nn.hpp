#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <typeinfo>
#include <vector>

#include "ferrule/context.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/parameter.hpp"

#pragma GCC visibility push(default)
// A layer learns its input's size from the first tensor that it sees, and its parameters are
// placeholders until they are read. Dimension 0 is always the batch.
namespace ferrule::nn {

/// Gives a parameter its first values, when it is first read.
using Initializer = std::function<Tensor(const Context& context, const Shape& shape, Seed seed)>;

namespace init {
Initializer constant(double value);
inline Initializer zeros() { return constant(0); }
Initializer uniform(double low, double high);
Initializer normal(double mean, double deviation);
}  // namespace init

/// The shape of one sample, without the batch.
struct Input {
  Shape shape;
  DType dtype = DType::f32;
};
inline Input input(const Shape& shape, DType dtype = DType::f32) { return {shape, dtype}; }

class Module;

/// A handle to a module, which may be a whole network. Using one layer twice ties its parameters.
class Layer {
 public:
  template <std::derived_from<Module> M>
  explicit Layer(const std::shared_ptr<M>& module)
      : Layer(module, nothing_to_build(module.get())) {}

  /// The module's first output.
  Tensor operator()(const Tensor& x) const;
  template <std::convertible_to<const Tensor&>... More>
  Tensor operator()(const Tensor& x, const Tensor& second, const More&... more) const {
    return call({x, second, more...}).front();
  }
  /// All of its outputs, of which there is at least one.
  std::vector<Tensor> call(const std::vector<Tensor>& inputs) const;
  /// Infers every size and declares every parameter, without running or allocating anything.
  Layer build(const Context& context, const Input& sample) const;

  /// The same module, under a name that its container uses in place of its position.
  Layer named(std::string name) const;
  const std::string& name() const { return name_; }
  /// A descendant by dotted path, such as "features.0".
  Layer child(const std::string& path) const;

  /// Each parameter once, without buffers. It is an error while any part is not built.
  std::vector<Parameter> parameters() const;
  /// Parameters and buffers by dotted path, such as "head.weight". A tied one is under each path.
  std::vector<NamedParameter> named_parameters() const;
  Parameter parameter(const std::string& path) const;
  int64_t parameter_count() const;

  /// Before this layer is built: it will use `shared` in place of its own parameter `name`.
  Layer tie(const std::string& name, const Parameter& shared) const;
  /// The same, with the parameter of that name in a layer that will be built earlier.
  Layer tie(const std::string& name, const Layer& earlier) const;

  // These reach every descendant. A new layer is in training mode, and not frozen.
  Layer train(bool training = true) const;
  Layer eval() const { return train(false); }
  Layer freeze() const;
  Layer unfreeze() const;

  /// A table of each layer's path, kind, output shape and parameters. It allocates no tensor.
  std::string summary() const;

  Module& module() const { return *module_; }
  /// The module as its own type, for its own methods. Another type is an error.
  template <std::derived_from<Module> M>
  M& as() const {
    auto* typed = dynamic_cast<M*>(module_.get());
    if (typed == nullptr) refuse_type();
    return *typed;
  }

 private:
  friend class Module;
  struct Descendant;

  Layer(std::shared_ptr<Module> module, bool built);
  /// `&M::build` has Module's member type only if M inherits the empty build().
  template <class M>
  static bool nothing_to_build(const M* module) {
    constexpr bool kInherited = requires {
      { &M::build } -> std::same_as<void (Module::*)(const Tensor&)>;
    };
    return kInherited && module != nullptr && typeid(*module) == typeid(M);
  }
  /// This layer, with an empty path, and then everything under it, depth first.
  std::vector<Descendant> descendants() const;
  Layer tie_to(const std::string& name, std::function<Parameter()> find) const;
  [[noreturn]] void refuse_type() const;

  std::shared_ptr<Module> module_;
  std::string name_;
  /// For summary(). Each place in a network has its own, even if places share a module.
  std::shared_ptr<std::optional<Shape>> output_shape_;
};

/// The base of every layer. Declare children as members, and parameters in build(). A module that
/// does not override build() counts as built from the start.
class Module {
 public:
  /// `kind` is for messages, such as "dense".
  explicit Module(std::string kind = "module") : kind_(std::move(kind)) {}
  virtual ~Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const std::string& kind() const { return kind_; }
  bool training() const { return training_; }

 protected:
  /// Called once, with the first input, before the first forward(). Use the shape, dtype and
  /// context of x alone.
  virtual void build(const Tensor& /*x*/) {}
  /// Layer::build calls this with tensors that hold no values. A module that is used through its
  /// own methods alone need not override it.
  virtual Tensor forward(const Tensor& x);
  /// Override this in its place to take or to give several tensors.
  virtual std::vector<Tensor> forward_all(const std::vector<Tensor>& inputs);

  /// For a method other than forward(): calls build(x), unless that has been done.
  void build_once(const Tensor& x);
  /// Says that this module has declared all of its own, so build() is never called.
  void mark_built() { built_ = true; }

  Layer child(const std::string& name, const Layer& layer);
  /// Declares an f32 placeholder.
  Parameter parameter(const std::string& name, const Context& context, const Shape& shape,
                      const Initializer& initializer);
  /// The same, but never trained.
  Parameter buffer(const std::string& name, const Context& context, const Shape& shape,
                   const Initializer& initializer);
  /// For a module whose members may change, as a Python object's do: replaces all that it has
  /// declared. Each child goes by its name. After an error, nothing has changed.
  void set_members(const std::vector<Layer>& children,
                   const std::vector<NamedParameter>& parameters);

 private:
  friend class Layer;
  struct Tie {
    std::string name;
    std::function<Parameter()> find;
  };

  Parameter declare(const std::string& name, const Context& context, const Shape& shape,
                    const Initializer& initializer, bool is_buffer);
  void require_new_name(const std::string& name) const;

  std::string kind_;
  std::vector<Layer> children_;
  std::vector<NamedParameter> parameters_;
  std::vector<Tie> ties_;
  bool built_ = false;
  bool training_ = true;
};

template <std::derived_from<Module> M, class... Arguments>
Layer make(Arguments&&... arguments) {
  return Layer(std::make_shared<M>(std::forward<Arguments>(arguments)...));
}

/// Layer::build for a module's own methods: ops within `calls` give shapes but no values, so the
/// layers that they reach are built and nothing is allocated. Pass them Context::zeros.
void infer_shapes(const std::function<void()>& calls);
/// Ops within `calls` give values even while shapes are being inferred, as arithmetic on shapes
/// must.
void compute_values(const std::function<void()>& calls);

// Wiring. A child without a name goes by its position.

Layer sequential(const std::vector<Layer>& layers);
template <std::same_as<Layer>... Layers>
Layer sequential(const Layer& first, const Layers&... rest) {
  return sequential(std::vector<Layer>{first, rest...});
}
/// A network that is built for this input.
template <std::same_as<Layer>... Layers>
Layer sequential(const Context& context, const Input& sample, const Layers&... layers) {
  return sequential(std::vector<Layer>{layers...}).build(context, sample);
}
/// body(x) + x. Unless it has a name, the child is "body".
Layer residual(const Layer& body);
/// body(x) + shortcut(x). Unless they have names, the children are "body" and "shortcut".
Layer residual(const Layer& body, const Layer& shortcut);
/// Gives every branch the input, and adds their outputs, which must have one shape.
Layer parallel_sum(const std::vector<Layer>& branches);
/// Gives every branch the input, and joins their outputs along `dim`.
Layer parallel_concat(const std::vector<Layer>& branches, int64_t dim = 1);
Layer identity();
/// A layer without parameters.
Layer function(std::function<Tensor(const Tensor&)> apply, std::string kind = "function");

// Layers. Parameters have PyTorch's names and shapes, and without an initializer start as there.

struct DenseOptions {
  bool bias = true;
  Initializer initializer;
  /// If empty, `initializer` serves the bias too.
  Initializer bias_initializer;
};
/// Maps the last dimension to `features`. Parameters: weight [features, inputs] and bias.
Layer dense(int64_t features, const DenseOptions& options = {});

struct ConvLayerOptions {
  Extents kernel = 3;
  Extents stride = 1;
  Extents padding = 0;
  Extents dilation = 1;
  int64_t groups = 1;
  bool bias = true;
  Initializer initializer;
};
Layer conv1d(int64_t channels, const ConvLayerOptions& options = {});
Layer conv2d(int64_t channels, const ConvLayerOptions& options = {});
Layer conv3d(int64_t channels, const ConvLayerOptions& options = {});

struct ConvTransposeLayerOptions {
  Extents kernel = 3;
  Extents stride = 1;
  Extents padding = 0;
  Extents output_padding = 0;
  Extents dilation = 1;
  int64_t groups = 1;
  bool bias = true;
  Initializer initializer;
};
Layer conv_transpose1d(int64_t channels, const ConvTransposeLayerOptions& options = {});
Layer conv_transpose2d(int64_t channels, const ConvTransposeLayerOptions& options = {});

struct LocallyConnectedOptions {
  Extents kernel = 3;
  Extents stride = 1;
  Extents padding = 0;
  Extents dilation = 1;
  bool bias = true;
  Initializer initializer;
};
/// A convolution with its own weight and bias at each position, shaped as for the op.
Layer locally_connected2d(int64_t channels, const LocallyConnectedOptions& options = {});

struct EmbeddingOptions {
  Initializer initializer;
};
/// Maps i32 indices [...] to f32 [..., features]. Its weight, [count, features], may be assigned a
/// narrower or quantized table, of which only the chosen rows are converted.
Layer embedding(int64_t count, int64_t features, const EmbeddingOptions& options = {});

struct MultiHeadAttentionOptions {
  bool causal = false;
  /// Heads of keys and values, each shared by a group of query heads. 0: one for each.
  int64_t key_heads = 0;
  bool bias = true;
};
/// Self-attention over [batch, tokens, features]. Parameters: in_proj_weight and in_proj_bias,
/// whose rows are the queries', the keys' and the values', and out_proj.weight and out_proj.bias.
/// `layer(x, memory)` takes its keys and values from another sequence with the same features, and
/// `layer(x, memory, mask)` has a mask as in AttentionOptions.
Layer multi_head_attention(int64_t heads, const MultiHeadAttentionOptions& options = {});

struct RecurrentOptions {
  int64_t layers = 1;
  bool bidirectional = false;
  bool bias = true;
};
/// Maps [batch, steps, inputs] to [batch, steps, directions * features]. `call({x, h, c})` gives
/// {y, h, c}, where each state is [layers * directions, batch, features], and zeros if not given.
Layer lstm(int64_t features, const RecurrentOptions& options = {});
/// The same with one state: `call({x, h})` gives {y, h}.
Layer gru(int64_t features, const RecurrentOptions& options = {});

// Normalization. With `affine`, a weight starts at 1 and a bias at 0.

struct LayerNormOptions {
  double eps = 1e-5;
  /// How many of the last dimensions are normalized together.
  int dimensions = 1;
  bool affine = true;
  bool bias = true;
};
Layer layer_norm(const LayerNormOptions& options = {});

struct RmsNormOptions {
  /// The default is f32's epsilon.
  double eps = 0x1p-23;
  bool affine = true;
};
Layer rms_norm(const RmsNormOptions& options = {});

struct BatchNormOptions {
  double eps = 1e-5;
  /// The share of each batch in the running statistics.
  double momentum = 0.1;
  bool affine = true;
};
/// For [batch, channels, ...]. In training mode it uses the batch's statistics and updates the
/// buffers running_mean and running_var; in eval mode it uses those buffers.
Layer batch_norm(const BatchNormOptions& options = {});

struct GroupNormOptions {
  double eps = 1e-5;
  bool affine = true;
};
Layer group_norm(int64_t groups, const GroupNormOptions& options = {});

struct InstanceNormOptions {
  double eps = 1e-5;
  bool affine = false;
};
Layer instance_norm(const InstanceNormOptions& options = {});

/// Draws a new mask at each call and each replay. In eval mode it returns its input.
Layer dropout(double p = 0.5);

// Shapes

Layer max_pool1d(const Extents& kernel, const PoolOptions& options = {});
Layer avg_pool1d(const Extents& kernel, const PoolOptions& options = {});
Layer max_pool2d(const Extents& kernel, const PoolOptions& options = {});
Layer avg_pool2d(const Extents& kernel, const PoolOptions& options = {});
/// Averages [batch, channels, ...] down to [batch, channels].
Layer global_avg_pool();
Layer upsample2d(double scale_factor, const UpsampleOptions& options = {});
Layer upsample2d(const std::array<double, 2>& scale_factor, const UpsampleOptions& options = {});
/// Joins all dimensions after the batch.
Layer flatten();
/// Gives each sample this shape, in which one extent may be -1.
Layer reshape(const Shape& sample);

// Activations

Layer relu();
Layer leaky_relu(double negative_slope = 0.01);
Layer elu(double alpha = 1);
Layer sigmoid();
Layer tanh();
Layer silu();
Layer gelu(Gelu form = Gelu::exact);
Layer xielu(const XieluOptions& options = {});
Layer softmax(int64_t dim = -1);
Layer log_softmax(int64_t dim = -1);

}  // namespace ferrule::nn
#pragma GCC visibility pop
