#pragma once

#include "dispatch/op.hpp"

// run() for elementwise ops whose result is like their first input. Most such calls have packed
// operands of one shape, and no tape, profile or observer that watches. Then one layout describes
// every operand, and the call goes straight to the op's first backend.
namespace ferrule::detail {

Tensor run_unary(const OpDefinition& op, const Tensor& x,
                 const Attributes& attrs = no_attributes());

/// The op's shape rule must treat all inputs alike, and take any number of them.
Tensor run_binary(const OpDefinition& op, const Tensor& a, const Tensor& b);

/// The same with a number as input 0 or 1, without making a tensor of it. Gives an undefined tensor
/// unless x is f32 and the call can go straight to a backend.
Tensor try_with_number(const OpDefinition& op, const Tensor& x, float number, size_t number_input);

}  // namespace ferrule::detail
