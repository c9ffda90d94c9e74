#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

/// One pooling, which serves the ops and their gradients.
struct Pooling {
  Form form;  ///< with the shape of x
  FerrulePoolAttrs attrs;
  Content content = Content::ordinary;
  /// If not empty, x holds these values alone.
  Values choices;

  Shape y() const {
    Shape shape{form.shape[0], form.shape[1]};
    for (const int axis : {0, 1}) {
      const int64_t stride = attrs.stride[axis];
      const int64_t end = form.shape[axis + 2] + attrs.padding[axis];
      const int64_t span = attrs.dilation[axis] * (attrs.kernel_size[axis] - 1) + 1;
      const int64_t room = end + attrs.padding[axis] - span + attrs.ceil_mode * (stride - 1);
      const bool starts_too_late = attrs.ceil_mode != 0 && room / stride * stride >= end;
      shape.push_back(room / stride + (starts_too_late ? 0 : 1));
    }
    return shape;
  }
};

FerrulePoolAttrs square_window(int64_t kernel, int64_t stride, int64_t padding = 0,
                               int64_t ceil_mode = 0, int64_t count_include_pad = 1) {
  return {0,      {kernel, kernel}, {stride, stride}, {padding, padding},
          {1, 1}, ceil_mode,        count_include_pad};
}

constexpr bool is_max(uint32_t slot) {
  return slot == FERRULE_OP_MAX_POOL2D || slot == FERRULE_OP_MAX_POOL2D_GRAD;
}

std::vector<Pooling> poolings(DType dtype, uint32_t slot) {
  using enum Content;
  const FerrulePoolAttrs halving = square_window(2, 2);
  const FerrulePoolAttrs overlapping = square_window(3, 2, 1);
  std::vector<Pooling> all{
      {{"halving", {2, 3, 8, 10}}, halving},
      {{"halving_odd", {2, 3, 7, 7}}, halving},
      {{"overlapping", {2, 3, 7, 7}}, overlapping},
      {{"stride_1", {2, 3, 6, 19}}, square_window(3, 1, 1)},
      {{"stride_3", {2, 3, 11, 13}}, square_window(5, 3, 2)},
      {{"padding_uncounted", {2, 3, 7, 8}}, square_window(3, 2, 1, 0, 0)},
      {{"ceil", {2, 3, 8, 6}}, square_window(3, 2, 1, 1)},
      {{"ceil_uncounted", {2, 3, 8, 6}}, square_window(3, 2, 1, 1, 0)},
      {{"ceil_drops_window", {1, 2, 5, 3}}, square_window(2, 2, 1, 1)},
      {{"ceil_window_past_image", {1, 2, 2, 1}}, square_window(3, 3, 0, 1)},
      {{"stride_past_window", {1, 2, 12, 13}}, square_window(2, 5)},
      {{"stride_past_image", {1, 2, 4, 5}}, square_window(2, 1000)},
      {{"one_element", {2, 3, 4, 5}}, square_window(1, 1)},
      {{"whole_image", {3, 37, 7, 7}}, square_window(7, 7)},
      {{"uneven", {2, 3, 9, 8}}, {0, {2, 4}, {3, 1}, {1, 2}, {1, 1}, 0, 0}},
      {{"no_samples", {0, 2, 4, 4}}, halving},
      {{"no_channels", {2, 0, 4, 4}}, halving},
      {{"special", {3, 3, 9, 21}}, overlapping, special},
      {{"denormal", {2, 3, 5, 6}}, overlapping, tiny},
      {{"many_planes", {5, 67, 7, 7}}, overlapping, whole},
      {{"large_halving", {1, 2, 113, 112}}, halving, whole},
      {{"large_overlapping", {1, 2, 112, 111}}, overlapping, whole},
      {{"large_stride_1", {1, 1, 90, 131}}, square_window(5, 1, 2, 0, 0), whole},
      {{"large_stride_3", {1, 2, 101, 90}}, square_window(4, 3, 1, 1), whole},
      {{"long_rows", {1, 2, 5, 2101}}, halving, whole}};
  all.push_back({{"typical", {2, 6, 14, 14}}, overlapping});
  if (dtype == DType::f32) {
    all.insert(all.end(), {{{"real_cnn", {3, 16, 28, 28}}, halving, whole},
                           {{"real_planes", {2051, 32, 2, 2}}, halving, whole},
                           {{"real_rows", {1, 1, kManyLines, 2}}, square_window(2, 1), whole},
                           {{"real_columns", {1, 1, 2, kManyLines}}, square_window(2, 1), whole}});
  }
  if (is_max(slot)) {
    const FerrulePoolAttrs dilated{0, {3, 2}, {2, 2}, {1, 1}, {2, 3}, 1, 0};
    all.push_back({{"dilated", {2, 3, 9, 12}}, dilated});
    all.push_back({{"large_dilated", {1, 1, 120, 99}}, dilated, whole});
    all.push_back({{"padding_alone", {1, 2, 1, 1}}, {0, {2, 2}, {1, 1}, {1, 1}, {2, 2}, 0, 0}});
    all.push_back({{"ties", {2, 3, 9, 21}}, overlapping, ordinary, {-1, -0.0, 0}});
    all.push_back({{"lowest", {2, 3, 5, 6}}, overlapping, ordinary, {-kInfinite}});
    all.push_back({{"many_nans", {2, 3, 9, 21}}, overlapping, ordinary, {kNaN, kInfinite, 1}});
  }
  for (const Form& form : layout_forms({2, 3, 6, 7})) all.push_back({form, overlapping});
  for (const int64_t length : tail_lengths(dtype)) {
    all.push_back(
        {{numbered("width", length), {1, 2, 3, length}}, square_window(3, 1 + length % 2, 1)});
    all.push_back({{numbered("halved_width", length), {1, 2, 4, 2 * length}}, halving});
  }
  return all;
}

Sample pooling_sample(Generator& generator, const Pooling& pooling, uint32_t slot) {
  const Form& form = pooling.form;
  Sample sample{.attrs = pooling.attrs, .result = {form.shape, generator.dtype()}};
  if (slot == FERRULE_OP_MAX_POOL2D_GRAD || slot == FERRULE_OP_AVG_POOL2D_GRAD) {
    sample.inputs.push_back(generator.factor(pooling.y(), form.first, pooling.content));
  }
  if (slot == FERRULE_OP_AVG_POOL2D_GRAD) return sample;
  const Layout layout = form.layout(sample.inputs.size());
  if (pooling.choices.empty()) {
    sample.inputs.push_back(generator.factor(form.shape, layout, pooling.content));
    return sample;
  }
  Values x(form.shape.element_count());
  for (double& value : x) value = pooling.choices[generator.below(std::ssize(pooling.choices))];
  sample.inputs.push_back(generator.tensor(form.shape, x, layout));
  return sample;
}

void add_poolings(Suite& suite) {
  const uint32_t slot = suite.slot();
  for (const DType dtype : kFloats) {
    for (const Pooling& pooling : poolings(dtype, slot)) {
      suite.add(dtype, pooling.form, pooling_sample, pooling, slot);
    }
  }
  if (slot != FERRULE_OP_MAX_POOL2D && slot != FERRULE_OP_AVG_POOL2D) return;
  for (const int64_t ceil_mode : {0, 1}) {
    suite.add_differentiable(numbered("gradient_ceil", ceil_mode), [=](Generator& generator) {
      return Sample{.attrs = square_window(3, 2, 1, ceil_mode, ceil_mode),
                    .inputs = {generator.tensor({1, 2, 4, 4}, generator.smooth(32))}};
    });
  }
}

/// A result has at most one term for each tap, and those come from input 0.
template <double (*Bound)(double terms, double magnitude)>
Values window_bounds(const Evidence& evidence) {
  const auto attrs = evidence.sample.attrs.as<FerrulePoolAttrs>();
  const auto taps = static_cast<double>(attrs.kernel_size[0] * attrs.kernel_size[1]);
  std::vector<Tensor> inputs = evidence.sample.inputs;
  inputs[0] = finite_magnitudes(inputs[0]);
  Values bounds = evidence.rerun(std::move(inputs));
  for (double& bound : bounds) bound = Bound(taps, bound);
  return bounds;
}

const OpSamples kMax(FERRULE_OP_MAX_POOL2D, add_poolings);
const OpSamples kMaxGrad(FERRULE_OP_MAX_POOL2D_GRAD, add_poolings, window_bounds<summation_bound>);
const OpSamples kAverage(FERRULE_OP_AVG_POOL2D, add_poolings, window_bounds<mean_bound>);
const OpSamples kAverageGrad(FERRULE_OP_AVG_POOL2D_GRAD, add_poolings, window_bounds<mean_bound>);

}  // namespace
}  // namespace ferrule::conformance
