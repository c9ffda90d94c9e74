#pragma once

#include "operators/operator.hpp"

// What stands for a group of nodes. Each looks at its operands, and runs those nodes as they are
// if one op cannot do the same.
namespace ferrule::onnx {

/// x, weight [k, n], bias
extern const Operator kFusedLinear;
/// x, epsilon, optional weight, optional bias
extern const Operator kFusedLayerNorm;
/// x, epsilon, optional weight
extern const Operator kFusedRmsNorm;
/// x
extern const Operator kFusedGelu;
extern const Operator kFusedTanhGelu;
extern const Operator kFusedSilu;
/// Queries, transposed keys, values, optional mask, optional divisor, and any factors of the scores
extern const Operator kFusedAttention;
/// Conv's three inputs and BatchNormalization's last four, with the attributes of both
extern const Operator kFusedConvNorm;

}  // namespace ferrule::onnx
