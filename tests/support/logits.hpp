#pragma once

#include <algorithm>
#include <limits>

#include "ferrule/language_model.hpp"
#include "support/tensors.hpp"

namespace ferrule::test {

/// Infinite if any element is not finite.
inline double largest_difference(const Tensor& got, const Tensor& wanted) {
  BOOST_REQUIRE(got.shape() == wanted.shape());
  const std::vector<float> left = got.to_vector();
  const std::vector<float> right = wanted.to_vector();
  double largest = 0;
  for (size_t index = 0; index < left.size(); ++index) {
    const double difference = std::abs(left[index] - right[index]);
    if (!std::isfinite(difference)) return std::numeric_limits<double>::infinity();
    largest = std::max(largest, difference);
  }
  return largest;
}

/// The logits of every position, from feeding `step` tokens at a time.
inline Tensor feed_in_steps(language::Model& model, const Tensor& tokens, int64_t step) {
  std::vector<Tensor> parts;
  for (int64_t start = 0; start < tokens.shape()[0]; start += step) {
    const Tensor part = tokens.slice(0, start, std::min(start + step, tokens.shape()[0]));
    parts.push_back(model.feed(part, language::Model::Logits::all));
  }
  return concat(parts);
}

}  // namespace ferrule::test
