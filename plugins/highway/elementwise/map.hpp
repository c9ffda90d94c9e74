// The driver of every elementwise op: layouts, narrow dtypes and threads, compiled once.
#pragma once

#include "runtime/tiles.hpp"

namespace ferrule::highway {

/// `rows` holds the inputs and then the outputs, each as `count` contiguous values: f32 for a float
/// operand and i32 for an integer one. An output may be the same row as an input.
using RowFunction = void (*)(void* const* rows, int64_t count, const void* parameters);

/// Runs `function` over the call's operands, which are of plain types and one shape. `streaming`,
/// if given, does the same with streaming stores, for whole cache lines of the one output.
FerruleStatus map_rows(const FerruleContext& context, const FerruleCall& call, RowFunction function,
                       const void* parameters, int64_t grain = kCheapGrain,
                       RowFunction streaming = nullptr);

/// The same for up to three inputs and one output. A small call whose inputs are contiguous or
/// scalars skips all planning.
template <int kInputs>
FerruleStatus map_to_one(const FerruleContext& context, const FerruleCall& call,
                         RowFunction function, const void* parameters, int64_t grain,
                         RowFunction streaming);

/// Kernel::supports for an op whose operands share a dtype, so that the result's speaks for all.
bool supports_float_result(const FerruleContext& context, const FerruleCall& call,
                           uint64_t& workspace_bytes);
bool supports_plain_result(const FerruleContext& context, const FerruleCall& call,
                           uint64_t& workspace_bytes);

struct IntegerRange {
  int32_t min;
  int32_t max;

  /// The nearest member to a whole or infinite `value`.
  int32_t saturate(double value) const {
    return static_cast<int32_t>(std::clamp<double>(value, min, max));
  }
};

constexpr IntegerRange range_of(int32_t dtype) {
  if (dtype == FERRULE_I8) return {INT8_MIN, INT8_MAX};
  if (dtype == FERRULE_U8) return {0, UINT8_MAX};
  return {INT32_MIN, INT32_MAX};
}

}  // namespace ferrule::highway
