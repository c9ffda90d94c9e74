// The block types whose values are evenly spaced.
#pragma once

#include "fields.hpp"

namespace reference {

struct BlockQ40 {
  Half scale;
  Packed<32, 4, 16> quants;

  void decode(float* values) const {
    const float step = scale.value();
    for (int i = 0; i < 32; ++i) values[i] = times(step, quants[i] - 8);
  }
};

struct BlockQ41 {
  Half scale;
  Half minimum;
  Packed<32, 4, 16> quants;

  void decode(float* values) const {
    const float step = scale.value();
    const float base = minimum.value();
    for (int i = 0; i < 32; ++i) values[i] = times(step, quants[i]) + base;
  }
};

struct BlockQ50 {
  Half scale;
  Packed<32, 1, 1> high;
  Packed<32, 4, 16> low;

  void decode(float* values) const {
    const float step = scale.value();
    for (int i = 0; i < 32; ++i) values[i] = times(step, (high[i] << 4 | low[i]) - 16);
  }
};

struct BlockQ51 {
  Half scale;
  Half minimum;
  Packed<32, 1, 1> high;
  Packed<32, 4, 16> low;

  void decode(float* values) const {
    const float step = scale.value();
    const float base = minimum.value();
    for (int i = 0; i < 32; ++i) values[i] = times(step, high[i] << 4 | low[i]) + base;
  }
};

struct BlockQ80 {
  Half scale;
  std::array<int8_t, 32> quants;

  void decode(float* values) const {
    const float step = scale.value();
    for (int i = 0; i < 32; ++i) values[i] = times(step, quants[i]);
  }
};

// A K block has 256 elements in groups of 16 or 32. Each group's scale, and its offset if it has
// one, is a small integer times an f16 that the whole block shares.

struct BlockQ2K {
  std::array<uint8_t, 16> groups;  // the scale in the low four bits, the offset in the high four
  Packed<256, 2, 32> quants;
  Half scale_unit;
  Half offset_unit;

  void decode(float* values) const {
    for (int group = 0; group < 16; ++group) {
      const float step = times(scale_unit.value(), groups[group] & 0xf);
      const float offset = times(offset_unit.value(), groups[group] >> 4);
      for (int i = 16 * group; i < 16 * (group + 1); ++i) {
        values[i] = times(step, quants[i]) - offset;
      }
    }
  }
};

struct BlockQ3K {
  Packed<256, 1, 32> high;
  Packed<256, 2, 32> low;
  Packed<16, 4, 8> scales_low;
  Packed<16, 2, 4> scales_high;
  Half scale_unit;

  void decode(float* values) const {
    for (int group = 0; group < 16; ++group) {
      const float step =
          times(scale_unit.value(), (scales_high[group] << 4 | scales_low[group]) - 32);
      for (int i = 16 * group; i < 16 * (group + 1); ++i) {
        values[i] = times(step, (high[i] << 2 | low[i]) - 4);
      }
    }
  }
};

/// The 6-bit scales and offsets of eight groups, as q4_k and q5_k store them. Groups 0 to 3 take
/// the low six bits of `scales` and `offsets`. Groups 4 to 7 take the top two bits of those bytes,
/// above four bits from `rest`.
struct SixBitGroups {
  Half scale_unit;
  Half offset_unit;
  std::array<uint8_t, 4> scales;
  std::array<uint8_t, 4> offsets;
  std::array<uint8_t, 4> rest;

  float step(int group) const {
    const int byte = scales[group % 4];
    return times(scale_unit.value(),
                 group < 4 ? byte & 0x3f : (byte >> 6) << 4 | (rest[group % 4] & 0xf));
  }

  float offset(int group) const {
    const int byte = offsets[group % 4];
    return times(offset_unit.value(),
                 group < 4 ? byte & 0x3f : (byte >> 6) << 4 | rest[group % 4] >> 4);
  }
};

struct BlockQ4K {
  SixBitGroups groups;
  Packed<256, 4, 32> quants;

  void decode(float* values) const {
    for (int group = 0; group < 8; ++group) {
      const float step = groups.step(group);
      const float offset = groups.offset(group);
      for (int i = 32 * group; i < 32 * (group + 1); ++i) {
        values[i] = times(step, quants[i]) - offset;
      }
    }
  }
};

struct BlockQ5K {
  SixBitGroups groups;
  Packed<256, 1, 32> high;
  Packed<256, 4, 32> low;

  void decode(float* values) const {
    for (int group = 0; group < 8; ++group) {
      const float step = groups.step(group);
      const float offset = groups.offset(group);
      for (int i = 32 * group; i < 32 * (group + 1); ++i) {
        values[i] = times(step, high[i] << 4 | low[i]) - offset;
      }
    }
  }
};

struct BlockQ6K {
  Packed<256, 4, 64> low;
  Packed<256, 2, 32> high;
  std::array<int8_t, 16> scales;
  Half scale_unit;

  void decode(float* values) const {
    for (int group = 0; group < 16; ++group) {
      const float step = times(scale_unit.value(), scales[group]);
      for (int i = 16 * group; i < 16 * (group + 1); ++i) {
        values[i] = times(step, (high[i] << 4 | low[i]) - 32);
      }
    }
  }
};

}  // namespace reference
