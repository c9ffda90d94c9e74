#pragma once

#include <algorithm>
#include <span>

#include "ferrule/plugin.h"

namespace ferrule::detail {

/// The minor ABI version that added a dtype.
constexpr int since_minor(int32_t dtype) {
  static_assert(FERRULE_DTYPE_COUNT == FERRULE_BOOL + 1, "give the new dtypes their version");
  return dtype < FERRULE_IQ4_XS ? 0 : 1;
}

/// The minor ABI version that added the last of an op's inputs.
constexpr int input_since_minor(uint32_t op, size_t input_count) {
  return op == FERRULE_OP_ATTENTION && input_count > 3 ? 1 : 0;
}

/// False if an input, or an operand's dtype, is newer than the plugin's minor version.
inline bool plugin_knows_operands(const FerruleCall& call, int plugin_minor) {
  const auto is_known = [&](const FerruleTensor& tensor) {
    return since_minor(tensor.dtype) <= plugin_minor;
  };
  return plugin_minor >= FERRULE_ABI_MINOR ||
         (input_since_minor(call.op, call.input_count) <= plugin_minor &&
          std::ranges::all_of(std::span(call.inputs, call.input_count), is_known) &&
          std::ranges::all_of(std::span(call.outputs, call.output_count), is_known));
}

}  // namespace ferrule::detail
