#include "samples/bounds.hpp"

#include <cmath>

#include "dispatch/launch.hpp"
#include "samples/precision.hpp"
#include "tensor/transfer.hpp"

namespace ferrule::conformance {
namespace {

bool holds_whole_numbers(const Tensor& tensor) {
  return std::ranges::all_of(tensor.to_vector(), [](float x) { return x == std::trunc(x); });
}

}  // namespace

std::vector<Tensor> evaluate(const Context& context, const Sample& sample) {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  for (const Tensor& input : sample.inputs) {
    const bool is_updated = ((sample.op->updates >> inputs.size()) & 1) != 0;
    inputs.push_back(is_updated ? detail::uninitialized(context, detail::spec_of(input))
                                : input.to(context));
    if (!is_updated) continue;
    detail::copy_through_host(inputs.back(), input);
    outputs.push_back(inputs.back());
  }
  if (outputs.empty()) outputs.emplace_back();
  const detail::Launch launch{context, *sample.op, sample.attrs, inputs, outputs, sample.result};
  if (!detail::try_launch(launch)) detail::refuse_launch(launch);
  return outputs;
}

Values Evidence::input(size_t index) const {
  const Tensor& tensor = sample.inputs[index];
  if (!sample.op->elementwise) return values_of(tensor);
  const Shape& shape = sample.result.shape;
  return values_of(detail::strided_view(
      tensor, shape, detail::broadcast_strides(detail::state_of(tensor), shape)));
}

Values Evidence::rerun(std::vector<Tensor> inputs) const {
  Sample changed = sample;
  changed.inputs = std::move(inputs);
  return values_of(evaluate(reference, changed)[output]);
}

double ulps(double count, double value) {
  if (!std::isfinite(value)) return 0;
  return count * std::max(2 * kRoundoff * std::abs(value), kSmallestDenormal) + flush_error();
}

Values each_element(const Evidence& evidence, const std::function<double(double, double)>& bound) {
  Values bounds = evidence.input(0);
  for (size_t i = 0; i < bounds.size(); ++i) {
    // At an infinite argument the result is a limit, which owes nothing to the argument's size.
    const double y = evidence.want[i];
    bounds[i] = std::isfinite(bounds[i]) ? bound(bounds[i], y) : ulps(kFunctionUlps, y);
  }
  return bounds;
}

Values function_bounds(const Evidence& evidence) {
  Values bounds = evidence.want;
  for (double& bound : bounds) bound = ulps(kFunctionUlps, bound);
  return bounds;
}

Values either_zero(const Evidence& evidence) { return Values(evidence.want.size()); }

Tensor finite_magnitudes(const Tensor& tensor) {
  std::vector<float> values = tensor.to_vector();
  for (float& value : values) value = std::isfinite(value) ? std::abs(value) : 0;
  return tensor.context().from_data(tensor.shape(), values);
}

// In any order, the error of an inner product of n terms is at most n * roundoff * magnitude
// (Jeannerod and Rump, 2013). A bound that grows as sqrt(n) is only likely, and fails on equal
// terms. Two more roundings cover the reference's own and a final scaling. Each product may also
// underflow, and both it and the sum so far may be flushed. If the magnitudes overflow, so may a
// partial sum, and then any result is possible.
double summation_bound(double terms, double magnitude) {
  const double error =
      (terms + 2) * (kRoundoff * magnitude + kSmallestDenormal / 2 + 2 * flush_error());
  return magnitude + error > kLargestF32 ? kInfinite : error;
}

// Each term may be divided first, and underflow.
double mean_bound(double count, double magnitude) {
  return summation_bound(count, count * magnitude) / count +
         count * (kSmallestDenormal + flush_error());
}

Values sum_of_products_bounds(const Evidence& evidence, int64_t terms) {
  std::vector<Tensor> magnitudes;
  bool is_whole = true;
  for (const Tensor& input : evidence.sample.inputs) {
    const bool is_index = is_integer(input.dtype());
    magnitudes.push_back(is_index ? input : finite_magnitudes(input));
    is_whole = is_whole && (is_index || holds_whole_numbers(magnitudes.back()));
  }
  Values bounds = evidence.rerun(std::move(magnitudes));
  for (double& bound : bounds) {
    // Whole numbers below 2^24 add exactly, which exposes one lost term in the longest sum.
    bound = is_whole && bound < 0x1p24 ? 0 : summation_bound(static_cast<double>(terms), bound);
  }
  return bounds;
}

}  // namespace ferrule::conformance
