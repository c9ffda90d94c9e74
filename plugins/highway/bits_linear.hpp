// linear with a weight of bits.
#pragma once

#include "context.hpp"

namespace ferrule::highway {

inline bool has_bit_weight(const FerruleCall& call) { return call.inputs[1].dtype == FERRULE_BITS; }

/// The output and the bias must be contiguous.
const Kernel& bit_linear(const FerruleContext& context);

}  // namespace ferrule::highway
