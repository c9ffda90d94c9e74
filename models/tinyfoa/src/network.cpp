#include <fmt/core.h>

#include "ferrule/tinyfoa.hpp"
#include "standardize.hpp"

namespace ferrule::tinyfoa {

Network::Network(const Context& context, const Dataset& training)
    : context_(context),
      sample_shape_(training.sample_shape()),
      classes_(training.class_count()),
      standardize_(standardize(context, training).named("input")) {}

void Network::add_layer(int64_t width) {
  const int64_t inputs =
      layers_.empty() ? sample_shape_.element_count() : last_layer().weight().value().shape(0);
  const nn::Layer layer =
      nn::make<BinaryDense>(width, classes_).build(context_, nn::input({inputs}));
  if (!layers_.empty()) last_layer().finish();
  layers_.push_back(layer.named(fmt::format("layer{}", layers_.size())));
}

BinaryDense& Network::last_layer() const {
  if (layers_.empty()) throw InputError("tinyfoa: the network has no layer yet; call add_layer");
  return static_cast<BinaryDense&>(layers_.back().module());
}

Tensor Network::last_layer_input(const Tensor& samples) const {
  const Shape& shape = samples.shape();
  if (shape.empty() || Shape(std::span(shape.begin() + 1, shape.end())) != sample_shape_) {
    throw InputError(fmt::format("tinyfoa: {} is not a batch of samples of shape {}",
                                 to_string(samples), to_string(sample_shape_)));
  }
  Tensor x = reshape(standardize_(samples), {shape[0], sample_shape_.element_count()});
  for (size_t index = 0; index + 1 < layers_.size(); ++index) x = layers_[index](x);
  return x;
}

Tensor Network::logits(const Tensor& samples) const {
  const BinaryDense& last = last_layer();
  return last.classify(layers_.back()(last_layer_input(samples)));
}

void Network::check_fits(const Dataset& data) const {
  if (data.size() < 1) throw InputError(data.name() + ": it has no samples");
  if (data.sample_shape() != sample_shape_) {
    throw InputError(fmt::format("{}: its samples have shape {}, but the training set's have {}",
                                 data.name(), to_string(data.sample_shape()),
                                 to_string(sample_shape_)));
  }
  if (data.class_count() > classes_) {
    throw InputError(fmt::format("{}: its labels go up to {}, but the training set's only to {}",
                                 data.name(), data.class_count() - 1, classes_ - 1));
  }
}

std::vector<NamedParameter> Network::named_parameters() const {
  std::vector<nn::Layer> all{standardize_};
  all.insert(all.end(), layers_.begin(), layers_.end());
  return nn::sequential(all).named_parameters();
}

}  // namespace ferrule::tinyfoa
