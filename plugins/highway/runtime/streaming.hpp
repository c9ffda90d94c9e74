// Streaming stores go around the caches. They save reading each line of an output before it is
// written, and cost the next op a result that it could have found in a cache.
#pragma once

#include "runtime/tiles.hpp"

namespace ferrule::highway {

/// The ends of a shorter row share too many of its cache lines with other rows.
constexpr int64_t kShortestStream = 16 * kLineFloats;

/// Whether the call's first output is new, and too large to stay in a cache beside its inputs.
inline bool should_stream(const FerruleCall& call) {
  constexpr int64_t kLeastBytes = int64_t{16} << 20;
  const FerruleTensor& output = call.outputs[0];
  if (wide_row_length(output) < kLeastBytes / kWideBytes) return false;
  return std::none_of(call.inputs, call.inputs + call.input_count,
                      [&](const FerruleTensor& input) { return input.buffer == output.buffer; });
}

/// The part of a wide row that fills whole cache lines, which alone can be streamed.
struct WholeLines {
  WholeLines(const void* row, int64_t count) {
    const auto first = static_cast<int64_t>(reinterpret_cast<uintptr_t>(row) / kWideBytes);
    begin = std::min(count, round_up(first, kLineFloats) - first);
    end = count - (count - begin) % kLineFloats;
  }

  int64_t begin;
  int64_t end;
};

}  // namespace ferrule::highway
