#include <fmt/core.h>

#include <cmath>

#include "expectation.hpp"
#include "ferrule/tape.hpp"
#include "samples/precision.hpp"

namespace ferrule::conformance {
namespace {

/// About the cube root of f32's roundoff, which balances truncation against rounding.
constexpr double kStep = 0x1p-8;

struct Slope {
  double value = 0;
  /// The sum of its terms' magnitudes.
  double magnitude = 0;
  /// What the rounding of the two results may have added.
  double noise = 0;
};

/// The central difference of sum(upstream * result) in one element of one input.
Slope central_difference(const Context& reference, Sample sample, const Values& upstream,
                         size_t input, size_t element, double step) {
  const Shape shape = sample.inputs[input].shape();
  std::vector<float> values = sample.inputs[input].to_vector();
  const auto result_at = [&](float value) {
    values[element] = value;
    sample.inputs[input] = reference.from_data(shape, values);
    return values_of(evaluate(reference, sample)[0]);
  };
  const auto above = static_cast<float>(values[element] + step);
  const auto below = static_cast<float>(values[element] - step);
  const Values high = result_at(above);
  const Values low = result_at(below);
  Slope slope;
  for (size_t i = 0; i < upstream.size(); ++i) {
    if (high[i] == low[i]) continue;
    const double weight = upstream[i] / (double{above} - below);
    slope.value += weight * (high[i] - low[i]);
    slope.magnitude += std::abs(weight * (high[i] - low[i]));
    slope.noise += std::abs(weight) * kRoundoff * (std::abs(high[i]) + std::abs(low[i]));
  }
  return slope;
}

Expectation numerical_gradient(const Context& reference, const Sample& sample,
                               const Values& upstream, size_t input, double roundoff) {
  // Attention's gradient passes through four products, of two factors each.
  const double arithmetic = 4 * kStep * kStep + 8 * roundoff;
  const Tensor& x = sample.inputs[input];
  Values slopes;
  Values bounds;
  for (size_t element = 0; element < static_cast<size_t>(x.element_count()); ++element) {
    const Slope fine = central_difference(reference, sample, upstream, input, element, kStep);
    const Slope coarse = central_difference(reference, sample, upstream, input, element, 2 * kStep);
    slopes.push_back(fine.value);
    // Truncation grows as step^2, so the two differ by three times the finer one's. The last term
    // covers slopes too small to move a result, and the backend's own f32 arithmetic.
    bounds.push_back(std::abs(coarse.value - fine.value) + 2 * fine.noise +
                     arithmetic * (1 + fine.magnitude));
  }
  return {tensor_of(reference, detail::spec_of(x), slopes), bounds};
}

}  // namespace

std::optional<std::string> check_gradients(const Context& backend, const Context& reference,
                                           const Sample& sample, uint64_t seed) {
  Generator generator(reference, DType::f32, "upstream", seed);
  const Tensor upstream = generator.random(sample.result.shape, Layout::contiguous, {-1, 1});
  std::vector<Tensor> inputs;
  for (const Tensor& input : sample.inputs) {
    inputs.push_back(input.to(backend).detach());
    if (is_float(input.dtype())) inputs.back().set_requires_grad();
  }
  Tape tape;
  const Tensor result = detail::run({*sample.op, inputs, sample.attrs, &sample.result});
  tape.stop();
  const Gradients gradients = tape.gradients(result, upstream.to(backend));

  for (size_t input = 0; input < inputs.size(); ++input) {
    if (!inputs[input].requires_grad()) continue;
    Tensor gradient = gradients.find(inputs[input]);
    if (!gradient.defined()) gradient = reference.zeros(inputs[input].shape());
    const Expectation expected =
        numerical_gradient(reference, sample, values_of(upstream), input,
                           factor_roundoff(sample.op->slot, precision_of(backend)));
    if (const auto mismatch = first_mismatch(gradient, expected)) {
      return fmt::format("gradient of input {}, {}", input, *mismatch);
    }
  }
  return std::nullopt;
}

}  // namespace ferrule::conformance
