// The block types that have no SIMD code of their own. Plain C++, which is compiled once, expands a
// few of their blocks at a time into one form, and that form has the kernels.
#pragma once

#include <array>
#include <cstdint>

namespace ferrule::highway::quant {

/// Element e is exactly scales[e / kGroup] * (quants[e] - kZero). A quant has 7 bits.
struct Expanded {
  static constexpr int64_t kElements = 256;
  static constexpr int64_t kGroup = 16;
  static constexpr int kZero = 64;

  std::array<uint8_t, kElements> quants;
  std::array<float, kElements / kGroup> scales;
};

/// Writes one block's share of an Expanded.
using Expander = void (*)(const uint8_t* block, uint8_t* quants, float* scales);

/// Null for a type that has SIMD code.
Expander expander_for(int32_t dtype);

}  // namespace ferrule::highway::quant
