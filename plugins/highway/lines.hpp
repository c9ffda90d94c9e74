// The driver of ops that need a whole line of a tensor at once, such as softmax.
#pragma once

#include "context.hpp"

namespace ferrule::highway {

/// Works on one contiguous line. `output` may be `input`.
using LineFunction = void (*)(const float* input, float* output, int64_t length);

/// Kernel::supports for an op on floats with one input, one output and FerruleDimAttrs.
bool supports_lines(const FerruleContext& context, const FerruleCall& call,
                    uint64_t& workspace_bytes);
FerruleStatus map_lines(const FerruleContext& context, const FerruleCall& call,
                        LineFunction function);

}  // namespace ferrule::highway
