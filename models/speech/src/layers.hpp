#pragma once

#include "config.hpp"
#include "ferrule/nn.hpp"

// What the networks share. Activations are [batch, tokens, features].
namespace ferrule::speech {

/// A module whose settings give every size, so that it is whole once it is constructed. Children
/// and parameters have the names of the published tensors.
class SizedModule : public nn::Module {
 public:
  const Context& context() const { return context_; }

 protected:
  SizedModule(std::string kind, Context context)
      : Module(std::move(kind)), context_(std::move(context)) {}

  nn::Layer dense(const std::string& name, int64_t inputs, int64_t outputs, bool bias = false) {
    return sized(name, nn::dense(outputs, {.bias = bias}), inputs);
  }
  nn::Layer sized(const std::string& name, const nn::Layer& layer, int64_t inputs) {
    return child(name, layer).build(context_, nn::input({inputs}));
  }
  nn::Layer embedding(const std::string& name, int64_t rows, int64_t features) {
    return child(name, nn::embedding(rows, features)).build(context_, nn::input({}, DType::i32));
  }
  Parameter weight(const std::string& name, const Shape& shape) {
    return parameter(name, context_, shape, nn::init::zeros());
  }
  /// A child of type M, which is constructed from this context and the arguments.
  template <class M, class... Arguments>
  const M* part(const std::string& name, const Arguments&... arguments) {
    return &child(name, nn::make<M>(context_, arguments...)).template as<M>();
  }
  /// The children NAME.0 and onward.
  template <class M, class... Arguments>
  std::vector<const M*> parts(const std::string& name, int64_t count,
                              const Arguments&... arguments) {
    std::vector<const M*> made;
    while (std::ssize(made) < count) {
      made.push_back(part<M>(name + "." + std::to_string(made.size()), arguments...));
    }
    return made;
  }

 private:
  Context context_;
};

/// Makes a new layer for each call, by the name that transformers has for it.
using Activation = nn::Layer (*)();
Activation read_activation(const Config& config, std::string_view key);

/// To [batch, heads, tokens, head size], and back.
Tensor split_heads(const Tensor& x, int64_t heads);
Tensor merge_heads(const Tensor& x);

/// i32 [count], from `first` on.
Tensor consecutive(const Context& context, int64_t first, int64_t count);

/// Each is [batch, heads, tokens, head size].
struct KeyValues {
  Tensor keys;
  Tensor values;
};

/// One layer's, which grows with use.
class KvCache {
 public:
  /// Appends the rows, and returns all so far.
  KeyValues update(const KeyValues& rows);
  int64_t size() const { return size_; }
  /// Forgets all but the first `count` tokens.
  void rewind_to(int64_t count) { size_ = count; }
  size_t bytes() const { return 2 * held_.keys.byte_size(); }

 private:
  KeyValues held_;
  int64_t size_ = 0;
};

}  // namespace ferrule::speech
