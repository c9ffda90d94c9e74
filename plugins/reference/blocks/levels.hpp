// The block types in which four bits choose one of sixteen levels.
#pragma once

#include <cmath>

#include "fields.hpp"

namespace reference {

inline constexpr std::array<int, 16> kIq4Levels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                   1,    13,   25,  38,  53,  69,  89,  113};

struct BlockIq4Nl {
  Half scale;
  Packed<32, 4, 16> quants;

  void decode(float* values) const {
    const float step = scale.value();
    for (int i = 0; i < 32; ++i) values[i] = times(step, kIq4Levels[quants[i]]);
  }
};

struct BlockIq4Xs {
  Half scale_unit;
  Packed<8, 2, 1> scales_high;
  Packed<8, 4, 1> scales_low;
  Packed<256, 4, 16> quants;

  void decode(float* values) const {
    for (int group = 0; group < 8; ++group) {
      const float step =
          times(scale_unit.value(), (scales_high[group] << 4 | scales_low[group]) - 32);
      for (int i = 32 * group; i < 32 * (group + 1); ++i) {
        values[i] = times(step, kIq4Levels[quants[i]]);
      }
    }
  }
};

/// The 4-bit floats E2M1, in halves. GGUF reads their -0 as 0.
inline constexpr std::array<int, 16> kFp4Halves = {0, 1,  2,  3,  4,  6,  8,  12,
                                                   0, -1, -2, -3, -4, -6, -8, -12};

struct BlockMxfp4 {
  uint8_t exponent;  // biased by 127; GGUF reads 255 as a number too
  Packed<32, 4, 16> quants;

  void decode(float* values) const {
    const float half = std::ldexp(0.5F, exponent - 127);
    for (int i = 0; i < 32; ++i) values[i] = times(half, kFp4Halves[quants[i]]);
  }
};

/// An 8-bit float E4M3 whose sign is ignored. GGUF reads 0x7f, which is its NaN, as 0.
struct UnsignedE4M3 {
  uint8_t byte;

  float value() const {
    if (byte == 0x7f) return 0;
    const int exponent = (byte >> 3) & 0xf;
    const float fraction = static_cast<float>(byte & 7) / 8;
    return exponent == 0 ? std::ldexp(fraction, -6) : std::ldexp(1 + fraction, exponent - 7);
  }
};

struct BlockNvfp4 {
  std::array<UnsignedE4M3, 4> scales;
  Packed<64, 4, 8> quants;

  void decode(float* values) const {
    for (int group = 0; group < 4; ++group) {
      const float half = scales[group].value() / 2;
      for (int i = 16 * group; i < 16 * (group + 1); ++i) {
        values[i] = times(half, kFp4Halves[quants[i]]);
      }
    }
  }
};

}  // namespace reference
