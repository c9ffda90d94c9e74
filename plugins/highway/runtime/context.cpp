#include "runtime/context.hpp"

#include <cstdarg>
#include <cstdio>

namespace ferrule::highway {
namespace {

template <bool (*kAccepts)(int32_t)>
bool all_operands(const FerruleCall& call) {
  for (uint32_t i = 0; i < call.input_count; ++i) {
    if (!kAccepts(call.inputs[i].dtype)) return false;
  }
  for (uint32_t i = 0; i < call.output_count; ++i) {
    if (!kAccepts(call.outputs[i].dtype)) return false;
  }
  return true;
}

}  // namespace

bool supports_floats(const FerruleContext& /*context*/, const FerruleCall& call,
                     uint64_t& /*workspace_bytes*/) {
  return all_operands<is_float>(call);
}

bool supports_plain(const FerruleContext& /*context*/, const FerruleCall& call,
                    uint64_t& /*workspace_bytes*/) {
  return all_operands<is_plain>(call);
}

FerruleStatus invalid_argument(FerruleError* error, const char* format, ...) {
  if (error != nullptr) {
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(error->text, error->capacity, format, arguments);
    va_end(arguments);
  }
  return FERRULE_INVALID_ARGUMENT;
}

}  // namespace ferrule::highway
