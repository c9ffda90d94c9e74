#pragma once

#include "samples/generator.hpp"

namespace ferrule::conformance {

/// The largest relative error of one rounding to f32.
constexpr double kRoundoff = 0x1p-24;
/// What a SIMD polynomial may lose, in units in the last place.
constexpr double kFunctionUlps = 8;

/// A call with a float result, and the reference's answer. Rules reason in f32 alone: a call with
/// an f16 or bf16 result arrives widened, and its last rounding is allowed for afterwards.
struct Evidence {
  const Context& reference;
  const Sample& sample;
  /// Which output to bound, and its values.
  size_t output;
  const Values& want;

  /// Broadcast to the result, if the op is elementwise.
  Values input(size_t index) const;
  /// The same op on other inputs.
  Values rerun(std::vector<Tensor> inputs) const;
};

/// Gives the absolute error that each element may have, or nothing for an exact result.
using BoundRule = Values (*)(const Evidence& evidence);

/// `count` units in the last place of a value of this size, denormals included.
double ulps(double count, double value);
/// `bound(x, y)` for each element x of input 0 and y of the result.
Values each_element(const Evidence& evidence, const std::function<double(double, double)>& bound);
/// For a function that is computed directly, with an error relative to its result.
Values function_bounds(const Evidence& evidence);
/// Equal values, but a zero may have either sign.
Values either_zero(const Evidence& evidence);

/// |x| in f32, with 0 for NaN and infinities, whose effect on a sum is the same in any order.
Tensor finite_magnitudes(const Tensor& tensor);
/// For `terms` numbers or products whose magnitudes add up to `magnitude`, summed in any order.
double summation_bound(double terms, double magnitude);
/// For the mean of `count` numbers, given the mean of their magnitudes.
double mean_bound(double count, double magnitude);
/// For an op whose results are each a sum of at most `terms` inputs or products of inputs.
Values sum_of_products_bounds(const Evidence& evidence, int64_t terms);

/// Runs a sample in the context, leaving its inputs unchanged, and gives contiguous outputs.
std::vector<Tensor> evaluate(const Context& context, const Sample& sample);

}  // namespace ferrule::conformance
