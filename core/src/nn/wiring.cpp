#include "ferrule/nn.hpp"
#include "support/refuse.hpp"

namespace ferrule::nn {
namespace {

class Sequential final : public Module {
 public:
  explicit Sequential(const std::vector<Layer>& layers) : Module("sequential") {
    for (const Layer& layer : layers) {
      layers_.push_back(
          child(layer.name().empty() ? std::to_string(layers_.size()) : layer.name(), layer));
    }
  }

 private:
  Tensor forward(const Tensor& input) override {
    Tensor x = input;
    for (const Layer& layer : layers_) {
      try {
        x = layer(x);
      } catch (const InputError& error) {
        detail::refuse("layer " + layer.name(), "{}", error.what());
      }
    }
    return x;
  }

  std::vector<Layer> layers_;
};

class Function final : public Module {
 public:
  Function(std::function<Tensor(const Tensor&)> apply, std::string kind)
      : Module(std::move(kind)), apply_(std::move(apply)) {}

 private:
  Tensor forward(const Tensor& x) override { return apply_(x); }

  std::function<Tensor(const Tensor&)> apply_;
};

}  // namespace

Layer sequential(const std::vector<Layer>& layers) { return make<Sequential>(layers); }

Layer function(std::function<Tensor(const Tensor&)> apply, std::string kind) {
  if (!apply) detail::refuse(kind, "its function is empty");
  return make<Function>(std::move(apply), std::move(kind));
}

Layer flatten() {
  return function([](const Tensor& x) { return ferrule::flatten(x, 1); }, "flatten");
}

Layer relu() { return function(ferrule::relu, "relu"); }

}  // namespace ferrule::nn
