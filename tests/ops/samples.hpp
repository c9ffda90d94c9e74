#pragma once

#include "support/errors.hpp"
#include "support/tensors.hpp"

namespace ferrule::test {

/// Element i is 3 * i % 7 - 3: small integers, whose sums and products are exact.
inline Tensor pattern(const Context& context, const Shape& shape) {
  std::vector<float> values(shape.element_count());
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<float>(3 * index % 7) - 3;
  }
  return context.from_data(shape, values);
}

/// Makes tensors on the reference backend.
struct OnReference {
  Context context = test::context();

  Tensor floats(const std::vector<float>& values) const {
    return context.from_data({std::ssize(values)}, values);
  }
  /// A vector that requires a gradient.
  Tensor variable(const std::vector<float>& values) const {
    return floats(values).set_requires_grad();
  }
  size_t live_bytes() const { return context.memory_statistics().live_bytes; }
};

}  // namespace ferrule::test
