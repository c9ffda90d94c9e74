#include <cmath>

#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

/// One convolution, which serves the op and both of its gradients.
struct Geometry {
  Form form;  ///< with the shape of x
  Shape weight;
  FerruleConvAttrs attrs;
  Content content = Content::ordinary;

  Shape y() const {
    Shape shape{form.shape[0], weight[0]};
    for (const int axis : {0, 1}) {
      const int64_t window = attrs.dilation[axis] * (weight[axis + 2] - 1) + 1;
      const int64_t padded = form.shape[axis + 2] + 2 * attrs.padding[axis];
      shape.push_back((padded - window) / attrs.stride[axis] + 1);
    }
    return shape;
  }
};

FerruleConvAttrs square(int64_t stride, int64_t padding, int64_t dilation = 1, int64_t groups = 1) {
  return {0, {stride, stride}, {padding, padding}, {dilation, dilation}, groups};
}

constexpr FerruleConvAttrs kUneven{0, {2, 1}, {1, 2}, {1, 2}, 2};

/// Enough channels to fill vectors, for kernels that put a channel in each lane. Few of the counts
/// are whole vectors.
std::vector<Geometry> many_channel_geometries() {
  constexpr Content kWhole = Content::whole;
  constexpr FerruleConvAttrs kUnevenPlanes{0, {3, 2}, {1, 4}, {2, 1}, 18};
  return {
      {{"channels_same", {2, 19, 7, 10}}, {21, 19, 3, 3}, square(1, 1)},
      {{"channels_valid", {1, 16, 9, 8}}, {32, 16, 3, 3}, square(1, 0)},
      {{"channels_padded_grouped", {2, 34, 2, 5}}, {36, 17, 3, 3}, square(1, 3, 1, 2)},
      {{"channels_special", {2, 17, 6, 7}}, {16, 17, 3, 3}, square(1, 0), Content::special},
      {{"channels_denormal", {2, 16, 4, 5}}, {17, 16, 3, 3}, square(1, 1), Content::tiny},
      {{"channels_large_image", {1, 16, 7, 107}}, {17, 16, 3, 3}, square(1, 1), kWhole},
      {{"channels_many_samples", {29, 17, 3, 4}}, {16, 17, 3, 3}, square(1, 1), kWhole},
      {{"channels_many_outputs", {1, 17, 6, 7}}, {133, 17, 3, 3}, square(1, 1), kWhole},
      {{"channels_stride_2", {2, 19, 9, 11}}, {21, 19, 3, 3}, square(2, 1)},
      {{"channels_stride_special", {2, 17, 9, 10}}, {18, 17, 3, 3}, square(2, 0), Content::special},
      {{"channels_stride_deep", {1, 67, 9, 10}}, {69, 67, 3, 3}, square(2, 1), kWhole},
      {{"channels_pointwise_stride", {2, 17, 7, 8}}, {19, 17, 1, 1}, square(2, 0)},
      {{"channels_uneven", {2, 34, 9, 8}}, {36, 17, 2, 3}, kUneven},
      {{"few_inputs", {1, 3, 37, 71}}, {17, 3, 7, 7}, square(2, 3), kWhole},
      {{"few_outputs", {1, 18, 31, 37}}, {5, 18, 2, 2}, square(1, 1), kWhole},
      {{"depthwise_channels", {2, 19, 7, 13}}, {19, 1, 3, 3}, square(1, 1, 1, 19)},
      {{"depthwise_stride_2", {3, 17, 9, 7}}, {17, 1, 5, 5}, square(2, 2, 1, 17)},
      {{"depthwise_uneven", {1, 18, 11, 6}}, {18, 1, 2, 3}, kUnevenPlanes},
      {{"depthwise_special", {2, 17, 6, 7}}, {17, 1, 3, 3}, square(1, 0, 1, 17), Content::special},
      {{"depthwise_large_image", {1, 16, 13, 131}}, {16, 1, 3, 3}, square(1, 1, 1, 16), kWhole}};
}

std::vector<Geometry> geometries(DType dtype) {
  std::vector<Geometry> all{
      {{"valid", {2, 3, 7, 9}}, {5, 3, 3, 3}, square(1, 0)},
      {{"same", {3, 5, 8, 8}}, {17, 5, 3, 3}, square(1, 1)},
      {{"pointwise", {2, 19, 5, 7}}, {9, 19, 1, 1}, square(1, 0)},
      {{"pointwise_padded", {2, 3, 5, 7}}, {4, 3, 1, 1}, square(1, 1)},
      {{"pointwise_stride", {2, 3, 6, 7}}, {4, 3, 1, 1}, square(2, 0)},
      {{"stride_2", {2, 3, 10, 37}}, {4, 3, 3, 3}, square(2, 1)},
      {{"stride_past_window", {1, 2, 12, 13}}, {3, 2, 2, 2}, square(3, 0)},
      {{"dilated", {2, 2, 9, 11}}, {3, 2, 3, 3}, square(1, 2, 2)},
      {{"grouped", {2, 6, 6, 7}}, {9, 2, 3, 3}, square(1, 1, 1, 3)},
      {{"depthwise", {2, 5, 7, 19}}, {5, 1, 3, 3}, square(1, 1, 1, 5)},
      {{"depthwise_doubled", {2, 3, 7, 9}}, {6, 1, 5, 5}, square(2, 2, 1, 3)},
      {{"uneven", {2, 4, 9, 8}}, {6, 2, 2, 3}, kUneven},
      {{"whole_image", {3, 2, 4, 5}}, {7, 2, 4, 5}, square(1, 0)},
      {{"window_past_image", {1, 2, 2, 1}}, {3, 2, 5, 5}, square(1, 2)},
      {{"padding_past_window", {1, 2, 3, 4}}, {3, 2, 2, 2}, square(1, 3)},
      {{"no_samples", {0, 2, 4, 4}}, {3, 2, 3, 3}, square(1, 1)},
      {{"no_inputs", {2, 0, 4, 4}}, {3, 0, 3, 3}, square(1, 1)},
      {{"no_outputs", {2, 2, 4, 4}}, {0, 2, 3, 3}, square(1, 1)},
      {{"special", {3, 3, 7, 9}}, {5, 3, 3, 3}, square(1, 0), Content::special},
      {{"special_padded", {3, 4, 7, 9}}, {6, 2, 2, 3}, kUneven, Content::special},
      {{"denormal", {2, 3, 5, 6}}, {4, 3, 3, 3}, square(1, 1), Content::tiny}};
  for (const Form& form : layout_forms({2, 3, 6, 7})) {
    all.push_back({form, {4, 3, 3, 2}, square(1, 1)});
  }
  for (const int64_t length : tail_lengths(dtype)) {
    all.push_back({{numbered("width", length), {1, 2, 3, length}}, {3, 2, 3, 3}, square(1, 1)});
    if (length > 33) continue;
    all.push_back({{numbered("channels", length), {2, 34 - length, 3, 3}},
                   {length, 34 - length, 2, 2},
                   square(1, 0)});
  }
  all.push_back({{"typical", {2, 3, 8, 9}}, {4, 3, 3, 3}, square(1, 1)});
  if (dtype != DType::f32) return all;
  all.push_back({{"typical_channels", {2, 16, 3, 3}}, {16, 16, 3, 3}, square(1, 0)});
  all.insert(
      all.end(),
      {{{"real_cnn_first", {3, 1, 28, 28}}, {16, 1, 3, 3}, square(1, 1), Content::whole},
       {{"real_cnn_second", {2, 16, 14, 14}}, {32, 16, 3, 3}, square(1, 1), Content::whole},
       {{"real_image", {1, 1, 257, 259}}, {2, 1, 3, 3}, square(1, 1), Content::whole},
       {{"real_columns", {1, 1, 1, kManyLines}}, {1, 1, 1, 3}, square(1, 0), Content::whole},
       {{"real_rows", {1, 1, kManyLines, 1}}, {1, 1, 3, 1}, square(1, 0), Content::whole},
       {{"real_samples", {kManyLines, 1, 1, 2}}, {2, 1, 1, 2}, square(1, 0), Content::whole}});
  all.push_back({{"large", {5, 9, 28, 28}}, {18, 9, 3, 3}, square(1, 1), Content::whole});
  all.push_back({{"large_image", {1, 2, 90, 131}}, {5, 2, 5, 5}, square(2, 2), Content::whole});
  all.push_back({{"deep", {2, 131, 5, 5}}, {35, 131, 3, 3}, square(1, 1), Content::whole});
  all.push_back({{"many_samples", {67, 3, 8, 8}}, {7, 3, 3, 3}, square(1, 0), Content::whole});
  for (const Geometry& geometry : many_channel_geometries()) all.push_back(geometry);
  return all;
}

Sample convolution_sample(Generator& generator, const Geometry& geometry, uint32_t slot) {
  const Shape& x = geometry.form.shape;
  const Shape& weight = geometry.weight;
  std::vector<Shape> shapes{geometry.y(), slot == FERRULE_OP_CONV2D_INPUT_GRAD ? weight : x};
  if (slot == FERRULE_OP_CONV2D) {
    shapes = {x, weight};
    if (x[3] % 3 != 0) shapes.push_back({weight[0]});
  }
  Sample sample{.attrs = geometry.attrs,
                .result = {slot == FERRULE_OP_CONV2D_INPUT_GRAD ? x : weight, generator.dtype()}};
  for (size_t input = 0; input < shapes.size(); ++input) {
    sample.inputs.push_back(
        generator.factor(shapes[input], geometry.form.layout(input), geometry.content));
  }
  return sample;
}

void add_convolutions(Suite& suite) {
  const uint32_t slot = suite.slot();
  for (const DType dtype : kFloats) {
    for (const Geometry& geometry : geometries(dtype)) {
      suite.add(dtype, geometry.form, convolution_sample, geometry, slot);
    }
  }
  suite.add_differentiable("gradient", [=](Generator& generator) {
    return convolution_sample(generator, {{"", {2, 2, 4, 4}}, {4, 1, 2, 2}, kUneven}, slot);
  });
}

/// Padding may be multiplied as zeros, and 0 * infinity is NaN. So where `factor` is not finite,
/// results that it may meet are free. `channel_of` maps a row-major index of it to a channel of the
/// result, along `dim`.
Values freed_by_padding(Values bounds, const Evidence& evidence, size_t factor, int dim,
                        const std::function<int64_t(int64_t)>& channel_of) {
  const Shape& shape = evidence.sample.result.shape;
  std::vector<bool> is_free(shape[dim]);
  const Values values = evidence.input(factor);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (!std::isfinite(values[i])) is_free[channel_of(i)] = true;
  }
  const int64_t inner = (dim == 0 ? shape[1] : 1) * shape[2] * shape[3];
  for (int64_t i = 0; i < std::ssize(bounds); ++i) {
    if (is_free[i / inner % shape[dim]]) bounds[i] = kInfinite;
  }
  return bounds;
}

bool is_padded(const Evidence& evidence) {
  const auto attrs = evidence.sample.attrs.as<FerruleConvAttrs>();
  return attrs.padding[0] > 0 || attrs.padding[1] > 0;
}

Values conv2d_bounds(const Evidence& evidence) {
  const Shape& weight = evidence.sample.inputs[1].shape();
  const int64_t filter = weight[1] * weight[2] * weight[3];
  Values bounds = sum_of_products_bounds(evidence, filter + 1);
  if (!is_padded(evidence)) return bounds;
  return freed_by_padding(std::move(bounds), evidence, 1, 1, [=](int64_t i) { return i / filter; });
}

// As a convolution of its own, this pads dy whatever the attributes are.
Values input_grad_bounds(const Evidence& evidence) {
  const Shape& weight = evidence.sample.inputs[1].shape();
  const int64_t window = weight[2] * weight[3];
  const int64_t group_outputs = weight[0] / evidence.sample.attrs.as<FerruleConvAttrs>().groups;
  return freed_by_padding(sum_of_products_bounds(evidence, group_outputs * window), evidence, 1, 1,
                          [&](int64_t i) {
                            const int64_t group = i / window / weight[1] / group_outputs;
                            return group * weight[1] + i / window % weight[1];
                          });
}

Values weight_grad_bounds(const Evidence& evidence) {
  const Shape& dy = evidence.sample.inputs[0].shape();
  const int64_t plane = dy[2] * dy[3];
  Values bounds = sum_of_products_bounds(evidence, dy[0] * plane);
  if (!is_padded(evidence)) return bounds;
  return freed_by_padding(std::move(bounds), evidence, 0, 0,
                          [&](int64_t i) { return i / plane % dy[1]; });
}

const OpSamples kConv2d(FERRULE_OP_CONV2D, add_convolutions, conv2d_bounds);
const OpSamples kInputGrad(FERRULE_OP_CONV2D_INPUT_GRAD, add_convolutions, input_grad_bounds);
const OpSamples kWeightGrad(FERRULE_OP_CONV2D_WEIGHT_GRAD, add_convolutions, weight_grad_bounds);

}  // namespace
}  // namespace ferrule::conformance
