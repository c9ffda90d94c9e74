#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

/// One layer, which serves the op and both of its gradients.
struct Layer {
  Form form;  ///< with the shape of x
  int64_t outputs;
  std::array<int64_t, 2> kernel;
  FerruleConvAttrs attrs;
  Content content = Content::ordinary;

  int64_t positions(int axis) const {
    const int64_t window = attrs.dilation[axis] * (kernel[axis] - 1) + 1;
    return (form.shape[axis + 2] + 2 * attrs.padding[axis] - window) / attrs.stride[axis] + 1;
  }
  Shape y() const { return {form.shape[0], outputs, positions(0), positions(1)}; }
  Shape bias() const { return {outputs, positions(0), positions(1)}; }
  Shape weight() const {
    return {positions(0), positions(1), outputs, form.shape[1], kernel[0], kernel[1]};
  }
};

constexpr FerruleConvAttrs kValid{0, {1, 1}, {0, 0}, {1, 1}, 1};
constexpr FerruleConvAttrs kSame{0, {1, 1}, {1, 1}, {1, 1}, 1};
constexpr FerruleConvAttrs kUnevenLocal{0, {2, 1}, {1, 2}, {1, 2}, 1};

std::vector<Layer> layers(DType dtype) {
  std::vector<Layer> all{
      {{"valid", {2, 3, 7, 8}}, 5, {3, 3}, kValid},
      {{"same", {3, 5, 6, 5}}, 17, {3, 3}, kSame},
      {{"pointwise", {2, 19, 3, 4}}, 9, {1, 1}, kValid},
      {{"stride_2", {2, 3, 10, 37}}, 4, {3, 3}, {0, {2, 2}, {1, 1}, {1, 1}, 1}},
      {{"stride_past_window", {1, 2, 12, 13}}, 3, {2, 2}, {0, {3, 3}, {0, 0}, {1, 1}, 1}},
      {{"dilated", {2, 2, 9, 11}}, 3, {3, 3}, {0, {1, 2}, {2, 2}, {3, 2}, 1}},
      {{"uneven", {2, 4, 9, 8}}, 6, {2, 3}, kUnevenLocal},
      {{"whole_image", {3, 2, 4, 5}}, 7, {4, 5}, kValid},
      {{"window_past_image", {1, 2, 2, 1}}, 3, {5, 5}, {0, {1, 1}, {2, 2}, {1, 1}, 1}},
      {{"padding_past_window", {1, 2, 3, 4}}, 3, {2, 2}, {0, {1, 1}, {3, 3}, {1, 1}, 1}},
      {{"no_samples", {0, 2, 4, 4}}, 3, {3, 3}, kSame},
      {{"no_inputs", {2, 0, 4, 4}}, 3, {3, 3}, kSame},
      {{"no_outputs", {2, 2, 4, 4}}, 0, {3, 3}, kSame},
      {{"special", {3, 3, 7, 8}}, 5, {3, 3}, kValid, Content::special},
      {{"denormal", {2, 3, 5, 6}}, 4, {3, 3}, kSame, Content::tiny}};
  for (const Form& form : layout_forms({2, 3, 4, 5})) all.push_back({form, 4, {3, 2}, kSame});
  all.push_back({{"sliced", {2, 3, 4, 5}, Layout::padded}, 4, {3, 3}, kSame});
  all.push_back({{"typical", {2, 3, 5, 6}}, 4, {3, 3}, kSame});
  if (dtype != DType::f32) return all;
  all.push_back({{"real_tinyfoa_first", {3, 1, 28, 28}}, 16, {3, 3}, kSame, Content::whole});
  all.push_back({{"real_tinyfoa_later", {2, 32, 3, 3}}, 64, {3, 3}, kSame, Content::whole});
  all.push_back({{"real_positions", {1, 1, 257, 259}}, 1, {1, 2}, kValid, Content::whole});
  all.push_back({{"real_samples", {kManyLines, 1, 1, 2}}, 2, {1, 2}, kValid, Content::whole});
  for (const int64_t length : tail_lengths(dtype)) {
    all.push_back({{numbered("samples", length), {length, 2, 2, 2}}, 3, {3, 3}, kSame});
    if (length > 67) continue;
    all.push_back({{numbered("channels", length), {2, 68 - length, 2, 2}}, length, {2, 1}, kValid});
    if (length > 33) continue;
    all.push_back({{numbered("width", length), {5, 2, 2, length}}, 3, {3, 3}, kSame});
  }
  all.push_back({{"large", {21, 5, 14, 14}}, 18, {3, 3}, kSame, Content::whole});
  all.push_back({{"wide", {2, 24, 3, 700}}, 2, {3, 3}, kUnevenLocal, Content::whole});
  all.push_back({{"wide_outputs", {2, 1, 2, 1100}}, 33, {2, 2}, kSame, Content::whole});
  all.push_back({{"deep", {2, 131, 3, 3}}, 35, {3, 3}, kSame, Content::whole});
  return all;
}

Sample layer_sample(Generator& generator, const Layer& layer, uint32_t slot) {
  const Shape& x = layer.form.shape;
  const bool is_input_grad = slot == FERRULE_OP_LOCALLY_CONNECTED2D_INPUT_GRAD;
  std::vector<Shape> shapes{layer.y(), is_input_grad ? layer.weight() : x};
  if (slot == FERRULE_OP_LOCALLY_CONNECTED2D) {
    shapes = {x, layer.weight()};
    if (x[3] % 3 != 0) shapes.push_back(layer.bias());
  }
  Sample sample{.attrs = layer.attrs,
                .result = {is_input_grad ? x : layer.weight(), generator.dtype()}};
  for (size_t input = 0; input < shapes.size(); ++input) {
    // The input gradient may pad dy with zeros, which leaves an infinite weight's effect open.
    const bool stays_finite = layer.content == Content::special && is_input_grad && input == 1;
    sample.inputs.push_back(generator.factor(shapes[input], layer.form.layout(input),
                                             stays_finite ? Content::ordinary : layer.content));
  }
  return sample;
}

void add_layers(Suite& suite) {
  const uint32_t slot = suite.slot();
  for (const DType dtype : kFloats) {
    for (const Layer& layer : layers(dtype)) {
      suite.add(dtype, layer.form, layer_sample, layer, slot);
    }
  }
  if (slot != FERRULE_OP_LOCALLY_CONNECTED2D) return;
  suite.add_differentiable("gradient", [=](Generator& generator) {
    return layer_sample(generator, {{"", {2, 2, 3, 2}}, 2, {2, 2}, kUnevenLocal}, slot);
  });
}

Values forward_bounds(const Evidence& evidence) {
  const Shape& weight = evidence.sample.inputs[1].shape();
  return sum_of_products_bounds(evidence, weight[3] * weight[4] * weight[5] + 1);
}

Values local_input_grad_bounds(const Evidence& evidence) {
  const Shape& weight = evidence.sample.inputs[1].shape();
  return sum_of_products_bounds(evidence, weight[2] * weight[4] * weight[5]);
}

Values local_weight_grad_bounds(const Evidence& evidence) {
  return sum_of_products_bounds(evidence, evidence.sample.inputs[0].shape(0));
}

const OpSamples kForward(FERRULE_OP_LOCALLY_CONNECTED2D, add_layers, forward_bounds);
const OpSamples kLocalInputGrad(FERRULE_OP_LOCALLY_CONNECTED2D_INPUT_GRAD, add_layers,
                                local_input_grad_bounds);
const OpSamples kLocalWeightGrad(FERRULE_OP_LOCALLY_CONNECTED2D_WEIGHT_GRAD, add_layers,
                                 local_weight_grad_bounds);

}  // namespace
}  // namespace ferrule::conformance
