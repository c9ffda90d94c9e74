#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ferrule/context.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/parameter.hpp"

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
  explicit Layer(std::shared_ptr<Module> module);

  Tensor operator()(const Tensor& x) const;
  /// Infers every size and declares every parameter, without running or allocating anything.
  Layer build(const Context& context, const Input& sample) const;

  /// The same module, under a name that its container uses in place of its position.
  Layer named(std::string name) const;
  const std::string& name() const { return name_; }

  /// Each parameter once, without buffers.
  std::vector<Parameter> parameters() const;
  /// Parameters and buffers by dotted path, such as "head.weight". A tied one is under each path.
  std::vector<NamedParameter> named_parameters() const;
  Parameter parameter(const std::string& path) const;
  int64_t parameter_count() const;

  Module& module() const { return *module_; }

 private:
  std::shared_ptr<Module> module_;
  std::string name_;
};

/// The base of every layer. Declare children as members, and parameters in build().
class Module {
 public:
  /// `kind` is for messages, such as "dense".
  explicit Module(std::string kind = "module") : kind_(std::move(kind)) {}
  virtual ~Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

 protected:
  /// Called once, before the first forward(). Use the shape, dtype and context of x alone.
  virtual void build(const Tensor& /*x*/) {}
  /// Layer::build calls this with tensors that hold no values.
  virtual Tensor forward(const Tensor& x) = 0;

  Layer child(const std::string& name, const Layer& layer);
  /// Declares an f32 placeholder.
  Parameter parameter(const std::string& name, const Context& context, const Shape& shape,
                      const Initializer& initializer);
  /// The same, but never trained.
  Parameter buffer(const std::string& name, const Context& context, const Shape& shape,
                   const Initializer& initializer);

 private:
  friend class Layer;
  Tensor lazy_values(const std::string& name, const Context& context, const Shape& shape,
                     const Initializer& initializer) const;
  void collect(const std::string& prefix, std::vector<NamedParameter>& found) const;
  void require_new_name(const std::string& name) const;

  std::string kind_;
  std::vector<Layer> children_;
  std::vector<NamedParameter> parameters_;
  bool built_ = false;
};

template <std::derived_from<Module> M, class... Arguments>
Layer make(Arguments&&... arguments) {
  return Layer(std::make_shared<M>(std::forward<Arguments>(arguments)...));
}

// Wiring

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
/// A layer without parameters.
Layer function(std::function<Tensor(const Tensor&)> apply, std::string kind = "function");

// Layers. Without an initializer, weights and biases start as in PyTorch.

struct DenseOptions {
  bool bias = true;
  Initializer initializer;
};
/// Maps the last dimension to `features`. Parameters: weight [features, inputs] and bias.
Layer dense(int64_t features, const DenseOptions& options = {});

struct ConvOptions {
  Extents kernel = 3;
  Extents stride = 1;
  Extents padding = 0;
  Extents dilation = 1;
  int64_t groups = 1;
  bool bias = true;
  Initializer initializer;
};
Layer conv1d(int64_t channels, const ConvOptions& options = {});
Layer conv2d(int64_t channels, const ConvOptions& options = {});

/// Joins all dimensions after the batch.
Layer flatten();
Layer relu();

}  // namespace ferrule::nn
