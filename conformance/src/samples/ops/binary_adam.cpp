#include <cmath>

#include "samples/ops/training.hpp"
#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

enum Operand : uint8_t { kLatent, kMoments, kSigns, kMagnitudes, kDy, kX, kOffset, kStep };

struct Variant {
  FerruleAdamAttrs attrs{.learning_rate = 0.05, .beta1 = 0.9, .beta2 = 0.999, .eps = 1e-8};
  double step = 7;
  /// The share of dy that is not 0.
  double density = 0.5;
  /// Of dy and the first moment.
  double scale = 1;
};

/// The form's shape is [rows, n, k].
Sample binary_step_sample(Generator& generator, const Form& form, const Variant& variant) {
  const int64_t rows = form.shape[0];
  const int64_t n = form.shape[1];
  const int64_t k = form.shape[2];
  Generator floats = generator.as(DType::f32);
  // Many weights start at a limit, or at 0.
  Values latent = floats.ordinary(n * k, {-1.2, 1.2});
  for (double& value : latent) value = std::abs(value) < 0.1 ? 0 : std::clamp(value, -1.0, 1.0);
  Values moments(2 * n * k);
  for (int64_t i = 0; variant.step != 1 && i < n * k; ++i) {
    moments[i] = floats.uniform({}) * variant.scale;
    moments[n * k + i] = floats.uniform({0, 2});
  }
  Values dy = floats.ordinary(rows * n);
  for (double& value : dy) value *= floats.uniform({0, 1}) < variant.density ? variant.scale : 0;
  const Layout state = writable(form.output);
  return {.attrs = variant.attrs,
          .inputs = {floats.tensor({n, k}, latent, writable(form.first)),
                     floats.tensor({2, n, k}, moments, state),
                     generator.as(DType::bits).random({n, k}, state), floats.random({n}, state),
                     floats.tensor({rows, n}, dy, form.others),
                     generator.random({rows, k}, form.first), floats.random({k}, form.others),
                     generator.as(DType::i32).tensor({}, {variant.step})},
          .refused = variant.step < 1};
}

void add_binary_adam(Suite& suite) {
  for (const DType dtype : {DType::f32, DType::bits}) {
    const auto add = [&](const Form& form, const Variant& variant = {}) {
      suite.add(dtype, form, binary_step_sample, form, variant);
    };
    for (const Form& form : layout_forms({5, 3, 150})) add(form);
    for (const int64_t length : tail_lengths(DType::f32)) {
      add({numbered("tail", length), {1 + length % 7, 2, length}});
    }
    add({"no_rows", {0, 3, 70}});
    add({"no_outputs", {3, 0, 70}});
    add({"no_inputs", {3, 5, 0}});
    add({"large", {33, 53, 1100}}, {.density = 0.2});
    add({"many_rows", {1100, 19, 70}}, {.density = 1});
    add({"long_rows", {3, 2, 9001}});
    add({"typical", {5, 6, 128}});
    add({"real_tinyfoa", {100, 5, 2000}});
    add({"real_outputs", {1, kManyLines, 1}});
    add({"real_inputs", {2, 1, kManyLines}});
    const Shape shape{9, 18, 131};
    add({"no_gradient", shape}, {.density = 0});
    add({"first_step", shape}, {.step = 1, .density = 0.1});
    add({"last_step", shape}, {.step = 0x1p31 - 1});
    add({"step_zero", shape}, {.step = 0});
    add({"denormal", shape}, {.scale = 0x1p-130});
    add({"decay", shape}, {.attrs = {0, 0.5, 0.5, 0.7, 0.3, 0.1, 0}});
    add({"decoupled", shape}, {.attrs = {0, 0.5, 0.5, 0.7, 0.3, 0.1, 1}});
  }
}

/// For each weight, the errors of p before the clamp, of m and of v.
std::vector<std::array<double, 3>> weight_errors(const Evidence& evidence) {
  const auto attrs = evidence.sample.attrs.as<FerruleAdamAttrs>();
  const Values latent = evidence.input(kLatent);
  const Values moments = evidence.input(kMoments);
  const Values dy = evidence.input(kDy);
  const Values x = evidence.input(kX);
  const Values offset = evidence.input(kOffset);
  const double step = evidence.input(kStep)[0];
  const int64_t rows = evidence.sample.inputs[kDy].shape(0);
  const int64_t n = evidence.sample.inputs[kDy].shape(1);
  const auto k = std::ssize(offset);
  std::vector<std::array<double, 3>> errors;
  for (int64_t unit = 0; unit < n; ++unit) {
    Values gradient(k);
    Values magnitude(k);
    for (int64_t row = 0; row < rows; ++row) {
      const double factor = dy[row * n + unit];
      for (int64_t i = 0; factor != 0 && i < k; ++i) {
        gradient[i] += factor * (x[row * k + i] - offset[i]);
        magnitude[i] += std::abs(factor) * (std::abs(x[row * k + i]) + std::abs(offset[i]));
      }
    }
    for (int64_t i = 0; i < k; ++i) {
      const int64_t at = unit * k + i;
      errors.push_back(adam_errors(attrs, step, latent[at], gradient[i],
                                   summation_bound(2 * static_cast<double>(rows), magnitude[i]),
                                   moments[at], moments[n * k + at]));
    }
  }
  return errors;
}

Values binary_adam_bounds(const Evidence& evidence) {
  const std::vector<std::array<double, 3>> errors = weight_errors(evidence);
  const size_t count = errors.size();
  Values bounds(evidence.want.size());
  if (evidence.output == kMagnitudes) {
    const auto k = static_cast<size_t>(evidence.sample.inputs[kLatent].shape(1));
    for (size_t i = 0; i < count; ++i) bounds[i / k] += errors[i][0];
    for (size_t unit = 0; unit < bounds.size(); ++unit) {
      bounds[unit] += summation_bound(static_cast<double>(k), evidence.want[unit] + bounds[unit]);
    }
  } else if (evidence.output == kSigns) {
    const Values latent = values_of(evaluate(evidence.reference, evidence.sample)[kLatent]);
    for (size_t i = 0; i < count; ++i) {
      bounds[i] = std::abs(latent[i]) > errors[i][0] ? 0 : kInfinite;
    }
  } else {
    for (size_t i = 0; i < bounds.size(); ++i) {
      bounds[i] = errors[i % count][evidence.output + i / count];
    }
  }
  return bounds;
}

const OpSamples kBinaryAdam(FERRULE_OP_BINARY_ADAM_STEP, add_binary_adam, binary_adam_bounds);

}  // namespace
}  // namespace ferrule::conformance
