#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dispatch/op.hpp"

namespace ferrule::conformance {

/// One call of a slot, with its inputs in host memory. Their strides and offsets are part of the
/// sample, and those of an elementwise op may still need broadcasting.
struct Sample {
  const detail::OpDefinition* op = nullptr;
  detail::Attributes attrs;
  std::vector<Tensor> inputs;
  /// Of the first output. An op with `updates` writes those inputs instead.
  detail::TensorSpec result;
  /// Set for an output that is not contiguous.
  std::optional<Dims> result_strides;
  /// An elementwise op's output is the very same view as input 0.
  bool in_place = false;
  /// The kernel must refuse these values with FERRULE_INVALID_ARGUMENT.
  bool refused = false;
  /// The inputs are f32, small, and far from any kink, so finite differences apply.
  bool differentiable = false;
};

/// A sample that is made only when it is run.
struct Case {
  /// "op/dtype/label", unique, and the same for every seed.
  std::string name;
  uint32_t slot;
  DType dtype;
  /// Makes the tensors in `reference`, from the case's name and the run's seed alone.
  std::function<Sample(const Context& reference, uint64_t seed)> make;
};

/// The built-in suite, in the order of the op list.
std::vector<Case> builtin_cases();

}  // namespace ferrule::conformance
