#include "model.hpp"

#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "layers/standardize.hpp"

namespace ferrule::tinyfoa {
namespace {

Schema checked(Schema schema, Architecture architecture) {
  const Shape& shape = schema.sample_shape;
  if (shape.element_count() < 1 || schema.class_names.empty()) {
    refuse("tinyfoa: there is nothing to learn from samples of shape {} in {} classes", shape,
           schema.class_count());
  }
  if (shape.element_count() > data::kMaxSampleValues || schema.class_count() > kMaxClasses) {
    refuse(
        "tinyfoa: samples of shape {} in {} classes are past the limits of {} values and {} "
        "classes",
        shape, schema.class_count(), data::kMaxSampleValues, kMaxClasses);
  }
  if (architecture == Architecture::locally_connected && shape.rank() != 2 && shape.rank() != 3) {
    refuse(
        "tinyfoa: locally connected layers need images, but the samples have shape {}; use --arch "
        "fc",
        shape);
  }
  return schema;
}

}  // namespace

Model::Model(const Context& context, Schema schema, Architecture architecture, Readout readout)
    : context_(context),
      schema_(checked(std::move(schema), architecture)),
      architecture_(architecture),
      readout_(readout),
      input_(standardize(context, schema_.sample_shape).named("input")) {}

void Model::add_layer(int64_t width) {
  const Shape& sample = schema_.sample_shape;
  const bool is_first = layers_.empty();
  const int64_t features =
      is_first ? sample.element_count() : binary_layer(layer_count() - 1).output_features();
  const auto make_layer = [&] {
    if (architecture_ == Architecture::fully_connected) {
      return binary_dense(features, width, schema_.class_count(), readout_);
    }
    const int64_t rows = sample[sample.size() - 2];
    const int64_t columns = sample[sample.size() - 1];
    return binary_locally_connected({features / (rows * columns), rows, columns}, width,
                                    schema_.class_count());
  };
  layers_.push_back(make_layer()
                        .build(context_, nn::input({features}, is_first ? DType::f32 : DType::bits))
                        .named(fmt::format("layer{}", layers_.size())));
}

Model Model::first_layers(int64_t count) const {
  Model part = *this;
  part.layers_.erase(part.layers_.begin() + count, part.layers_.end());
  return part;
}

Shape Model::input_range_shape() const { return {group_count(schema_.sample_shape), 4}; }

Shape Model::statistics_shape() const {
  // These are part of the file format. Directions are dropped to keep within 2 MiB.
  constexpr int64_t kMostDirections = 16;
  constexpr int64_t kUsualValues = int64_t{1} << 19;
  const int64_t inputs = schema_.sample_shape.element_count();
  const int64_t rows = kUsualValues / (schema_.class_count() * inputs);
  return {schema_.class_count(),
          std::clamp<int64_t>(rows, 2, 2 + std::min(inputs, kMostDirections)), inputs};
}

std::vector<int64_t> Model::widths() const {
  return map_to_vector(layers_, [](const nn::Layer& layer) {
    return static_cast<BinaryLayer&>(layer.module()).geometry().outputs;
  });
}

BinaryLayer& Model::binary_layer(int64_t index) const {
  return static_cast<BinaryLayer&>(layer(index).module());
}

Tensor Model::logits(const Tensor& samples) const {
  if (samples.rank() == 0 || samples.shape() != schema_.batch_shape(samples.shape(0))) {
    refuse("tinyfoa: {} is not a batch of samples of shape {}", samples, schema_.sample_shape);
  }
  std::vector<Tensor> parts;
  for (const Tensor& part : split(samples.to(context_), kInferenceRows)) {
    const Tensor blank = context_.zeros(schema_.batch_shape(kInferenceRows), part.dtype());
    Tensor x = input_(part.shape(0) == kInferenceRows ? part : slice_write(blank, part));
    Tensor total;
    for (int64_t index = 0; index < layer_count(); ++index) {
      x = layer(index)(x);
      if (!votes() && index + 1 < layer_count()) continue;
      const Tensor own = binary_layer(index).classify(x);
      total = total.defined() ? total + own : own;
    }
    if (votes()) total = total / static_cast<double>(layer_count());
    parts.push_back(slice(total, 0, 0, part.shape(0)));
  }
  return concat(parts);
}

std::vector<NamedParameter> Model::named_parameters() const {
  std::vector<nn::Layer> all{input_};
  all.insert(all.end(), layers_.begin(), layers_.end());
  std::vector<NamedParameter> parameters = nn::sequential(all).named_parameters();
  if (input_range_.defined()) {
    parameters.insert(parameters.begin() + std::ssize(input_.named_parameters()),
                      {"input.range", input_range_});
  }
  if (statistics_.defined()) {
    parameters.push_back({"classes.sizes", statistics_.sizes});
    parameters.push_back({"classes.statistics", statistics_.values});
  }
  return parameters;
}

void copy_parameters(const nn::Layer& from, const nn::Layer& to) {
  for (const auto& [name, parameter] : to.named_parameters()) {
    parameter.assign(copy(from.parameter(name).value().to(parameter.value().context())));
  }
}

}  // namespace ferrule::tinyfoa
