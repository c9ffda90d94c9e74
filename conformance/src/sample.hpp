#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dispatch/op.hpp"
#include "verdict.hpp"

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

/// A JSON object with the fields of the slot's attribute struct.
std::string attributes_json(const Sample& sample);
/// The op, each operand's dtype, shape and strides, and the attributes.
std::string describe(const Sample& sample);

namespace runner {
struct Lab;
}

/// A sample that is made only when it is run.
struct Case {
  /// "op/dtype/label", unique, and the same for every seed.
  std::string name;
  uint32_t slot = 0;
  DType dtype = DType::f32;
  /// Makes the tensors in `reference`, from the case's name and the run's seed alone. It is empty
  /// for a case that belongs to no one op.
  std::function<Sample(const Context& reference, uint64_t seed)> make;
  /// A further check, once the sample's plain call is right.
  std::function<Verdict(runner::Lab& lab)> trial;

  /// A label with "real_" marks a size that real work has, which runs in fewer ways.
  bool has_real_size() const { return name.find("real_") != std::string::npos; }
};

/// The plain calls of the built-in suite, in the order of the op list. Those with "typical" in
/// their label are the ones that trials build on.
std::vector<Case> builtin_cases();

}  // namespace ferrule::conformance
