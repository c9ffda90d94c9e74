#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "ferrule/nn.hpp"

namespace ferrule::nn {
namespace {

/// Holds a list of children, and names the one that refuses its input.
class Container : public Module {
 protected:
  Container(const char* kind, const std::vector<Layer>& layers) : Module(kind) {
    for (const Layer& layer : layers) {
      layers_.push_back(
          child(layer.name().empty() ? std::to_string(layers_.size()) : layer.name(), layer));
    }
  }

  static Tensor call(const Layer& layer, const Tensor& x) {
    try {
      return layer(x);
    } catch (const InputError& error) {
      refuse("{}: {}", "layer " + layer.name(), error.what());
    }
  }

  std::vector<Layer> layers_;
};

class Sequential final : public Container {
 public:
  explicit Sequential(const std::vector<Layer>& layers) : Container("sequential", layers) {}

 private:
  Tensor forward(const Tensor& input) override {
    Tensor x = input;
    for (const Layer& layer : layers_) x = call(layer, x);
    return x;
  }
};

class Sum final : public Container {
 public:
  Sum(const char* kind, const std::vector<Layer>& branches, bool adds_input)
      : Container(kind, branches), adds_input_(adds_input) {}

 private:
  Tensor forward(const Tensor& x) override {
    Tensor total = adds_input_ ? x : Tensor();
    for (const Layer& branch : layers_) {
      const Tensor output = call(branch, x);
      // Broadcasting would hide a mistake in the wiring.
      if (total.defined() && output.shape() != total.shape()) {
        refuse("{}: {} gives {}, which cannot be added to {}{}", kind(), in_quotes(branch.name()),
               output, total, adds_input_ ? "; give it a shortcut that makes the same shape" : "");
      }
      total = total.defined() ? total + output : output;
    }
    return total;
  }

  bool adds_input_;
};

class Concat final : public Container {
 public:
  Concat(const std::vector<Layer>& branches, int64_t dim)
      : Container("parallel_concat", branches), dim_(dim) {}

 private:
  Tensor forward(const Tensor& x) override {
    return concat(map_to_vector(layers_, [&](const Layer& layer) { return call(layer, x); }), dim_);
  }

  int64_t dim_;
};

class Function final : public Module {
 public:
  Function(std::function<Tensor(const Tensor&)> apply, std::string kind)
      : Module(std::move(kind)), apply_(std::move(apply)) {}

 private:
  Tensor forward(const Tensor& x) override { return apply_(x); }

  std::function<Tensor(const Tensor&)> apply_;
};

Layer or_named(const Layer& layer, const char* name) {
  return layer.name().empty() ? layer.named(name) : layer;
}

}  // namespace

Layer sequential(const std::vector<Layer>& layers) { return make<Sequential>(layers); }

Layer residual(const Layer& body) {
  return make<Sum>("residual", std::vector{or_named(body, "body")}, true);
}

Layer residual(const Layer& body, const Layer& shortcut) {
  return make<Sum>("residual", std::vector{or_named(body, "body"), or_named(shortcut, "shortcut")},
                   false);
}

Layer parallel_sum(const std::vector<Layer>& branches) {
  if (branches.empty()) refuse("parallel_sum: it needs at least one branch");
  return make<Sum>("parallel_sum", branches, false);
}

Layer parallel_concat(const std::vector<Layer>& branches, int64_t dim) {
  if (branches.empty()) refuse("parallel_concat: it needs at least one branch");
  return make<Concat>(branches, dim);
}

Layer identity() {
  return function([](const Tensor& x) { return x; }, "identity");
}

Layer function(std::function<Tensor(const Tensor&)> apply, std::string kind) {
  if (!apply) refuse("{}: its function is empty", kind);
  return make<Function>(std::move(apply), std::move(kind));
}

}  // namespace ferrule::nn
