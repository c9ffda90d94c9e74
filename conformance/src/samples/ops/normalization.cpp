#include <cmath>

#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

constexpr FerruleNormAttrs kUsual{.eps = 1e-5};

bool is_centered(uint32_t slot) { return slot == FERRULE_OP_LAYER_NORM; }

void add_form(Suite& suite, DType dtype, const Form& form, size_t inputs, Range range = {},
              FerruleNormAttrs attrs = kUsual) {
  suite.add(dtype, form, [=](Generator& generator) {
    Sample sample{.attrs = attrs, .inputs = {generator.random(form.shape, form.first, range)}};
    while (sample.inputs.size() < inputs) {
      sample.inputs.push_back(generator.random({form.shape[form.shape.rank() - 1]}, form.others));
    }
    return sample;
  });
}

/// One special value in each row, which must not reach the other rows.
Sample non_finite_rows(Generator& generator) {
  constexpr int64_t kLength = 37;
  Values values = generator.ordinary(5 * kLength);
  values[3] = kNaN;
  values[3 * kLength - 1] = kInfinite;
  values[3 * kLength] = -kInfinite;
  return {.attrs = kUsual, .inputs = {generator.tensor({5, kLength}, values)}};
}

void add_norm(Suite& suite) {
  const size_t all_inputs = is_centered(suite.slot()) ? 3 : 2;
  for (const DType dtype : kFloats) {
    for (const Form& form : standard_forms(dtype)) {
      if (!form.shape.empty()) add_form(suite, dtype, form, all_inputs);
    }
    for (size_t inputs = 1; inputs < all_inputs; ++inputs) {
      add_form(suite, dtype, {numbered("inputs", static_cast<int64_t>(inputs)), {3, 37}}, inputs);
    }
    add_form(suite, dtype, {"threaded_rows", {70, 1051}, Layout::padded}, all_inputs);
    // The square of an f16 overflows from 256 on.
    add_form(suite, dtype, {"large_values", {3, 37}}, all_inputs, {-6e4, 6e4});
    add_form(suite, dtype, {"zeros", {3, 37}}, all_inputs, {0, 0});
    for (const ModelShape& model : kModelShapes) {
      add_form(suite, dtype, {model.label, {3, model.width}}, all_inputs);
    }
    suite.add(dtype, "non_finite", non_finite_rows);
  }
  add_form(suite, DType::f32, {"long_rows", {2, 70001}}, all_inputs);
  // mean(x^2) - mean(x)^2 cancels here.
  add_form(suite, DType::f32, {"far_from_zero", {5, 37}}, 1, {1000, 1002});
  add_form(suite, DType::f32, {"below_eps", {5, 37}}, 1, {-1e-3, 1e-3});
  add_form(suite, DType::f32, {"no_eps", {5, 37}}, 1, {-1e-3, 1e-3}, {.eps = 0});
  for (size_t inputs = 1; inputs <= all_inputs; ++inputs) {
    const std::string label = numbered("gradient_inputs", static_cast<int64_t>(inputs));
    suite.add_differentiable(label, [=](Generator& generator) {
      Sample sample{.attrs = kUsual, .inputs = {generator.tensor({2, 2, 5}, generator.smooth(20))}};
      while (sample.inputs.size() < inputs) {
        sample.inputs.push_back(generator.tensor({5}, generator.smooth(5)));
      }
      return sample;
    });
  }
}

// An error in the mean shifts every element, and adds its square to the variance.
Values norm_bounds(const Evidence& evidence) {
  const Sample& sample = evidence.sample;
  const Values x = evidence.input(0);
  const auto length = static_cast<size_t>(sample.inputs[0].shape(-1));
  const auto count = static_cast<double>(length);
  const Values weight = sample.inputs.size() > 1 ? evidence.input(1) : Values(length, 1);
  const Values bias = sample.inputs.size() > 2 ? evidence.input(2) : Values(length, 0);
  const bool centered = is_centered(sample.op->slot);

  Values bounds(x.size());
  for (size_t start = 0; start < x.size(); start += length) {
    const std::span<const double> row(&x[start], length);
    double mean = 0;
    double magnitude = 0;
    for (const double value : row) {
      mean += centered ? value / count : 0;
      magnitude += std::abs(value) / count;
    }
    if (!std::isfinite(magnitude)) continue;
    double variance = sample.attrs.as<FerruleNormAttrs>().eps;
    for (const double value : row) variance += (value - mean) * (value - mean) / count;
    const double deviation = std::sqrt(variance);
    const double shift = centered ? mean_bound(count, magnitude) / deviation : 0;
    const double relative = kRoundoff * (count / 2 + 2 * kFunctionUlps) + shift * shift;
    for (size_t i = 0; i < length; ++i) {
      const double scaled = std::abs((row[i] - mean) / deviation * weight[i]);
      bounds[start + i] =
          shift * std::abs(weight[i]) + relative * scaled + ulps(2, scaled + std::abs(bias[i]));
    }
  }
  return bounds;
}

const OpSamples kLayerNorm(FERRULE_OP_LAYER_NORM, add_norm, norm_bounds);
const OpSamples kRmsNorm(FERRULE_OP_RMS_NORM, add_norm, norm_bounds);

}  // namespace
}  // namespace ferrule::conformance
