// What the GGUF block types are made of. In this folder, each Block struct is one block's bytes,
// and `decode` gives its elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "../numbers.hpp"
#include "ferrule/plugin.h"

namespace reference {

struct Half {
  std::array<std::byte, 2> bytes;

  float value() const { return static_cast<float>(read_number(bytes.data(), FERRULE_F16)); }
};

/// kCount unsigned fields of kBits each. A run of kRun fields takes the lowest bits of kRun
/// consecutive bytes, the next run takes the bits above, and so on until those bytes are full.
template <unsigned kCount, unsigned kBits, unsigned kRun>
struct Packed {
  static constexpr unsigned kPerByte = 8 / kBits;
  std::array<uint8_t, kCount / kPerByte> bytes;

  int operator[](unsigned index) const {
    const unsigned run = index / kRun;
    const int byte = bytes[run / kPerByte * kRun + index % kRun];
    return (byte >> (run % kPerByte * kBits)) & ((1 << kBits) - 1);
  }
};

/// An unsigned number of kBytes bytes, lowest first.
template <unsigned kBytes>
struct Word {
  std::array<uint8_t, kBytes> bytes;

  /// `count` bits, from bit `first` on.
  int bits(int first, int count) const {
    uint32_t number = 0;
    for (unsigned i = 0; i < kBytes; ++i) number |= uint32_t{bytes[i]} << (8 * i);
    return static_cast<int>((number >> first) & ((1U << count) - 1));
  }
};

/// Every product of a scale and a small integer in these formats is exact in f32.
inline float times(float scale, int integer) { return scale * static_cast<float>(integer); }

}  // namespace reference
