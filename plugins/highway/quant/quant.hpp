// linear with, and cast from, the GGUF block types. Both read the blocks where they lie.
#pragma once

#include "runtime/context.hpp"

namespace ferrule::highway::quant {

constexpr bool is_quantized(int32_t dtype) {
  return dtype >= FERRULE_Q4_0 && dtype <= FERRULE_NVFP4;
}

bool supports_linear(const FerruleContext& context, const FerruleCall& call,
                     uint64_t& workspace_bytes);
/// A row of the result depends neither on the thread count nor on the other rows of x.
FerruleStatus run_linear(const FerruleContext& context, const FerruleCall& call);

bool supports_cast(const FerruleCall& call);
FerruleStatus run_cast(const FerruleContext& context, const FerruleCall& call);

}  // namespace ferrule::highway::quant
