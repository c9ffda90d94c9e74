#pragma once

#include "dispatch/op.hpp"

// run() for ops whose result is like their inputs. Most such calls have packed operands of one
// shape, and no tape, profile or observer that watches. Then one layout describes every operand,
// and the call goes straight to the op's first backend.
//
// The op's shape rule must treat all inputs alike, and may refuse floats only for their attributes.
namespace ferrule::detail {

Tensor run_unary(const OpDefinition& op, const Tensor& x,
                 const Attributes& attrs = no_attributes());
Tensor run_binary(const OpDefinition& op, const Tensor& a, const Tensor& b);
/// A binary op on x and a number, which is input 0 or 1.
Tensor run_with_number(const OpDefinition& op, const Tensor& x, double number, size_t number_input);

}  // namespace ferrule::detail
