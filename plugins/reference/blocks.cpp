// The GGUF block types. Each struct is one block's bytes, and `decode` gives its elements.
#include "blocks.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace reference {
namespace {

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

/// Every product of a scale and a small integer in these formats is exact in f32.
float times(float scale, int integer) { return scale * static_cast<float>(integer); }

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

struct BlockIq4Nl {
  static constexpr std::array<int, 16> kLevels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                  1,    13,   25,  38,  53,  69,  89,  113};
  Half scale;
  Packed<32, 4, 16> quants;

  void decode(float* values) const {
    const float step = scale.value();
    for (int i = 0; i < 32; ++i) values[i] = times(step, kLevels[quants[i]]);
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

template <typename Block>
void decode_blocks(const Line& row, float* values) {
  const int64_t block_elements = ferrule_block_elements(row.dtype);
  for (int64_t i = 0; i < row.size / block_elements; ++i) {
    Block block{};
    std::memcpy(&block, row.address(i), sizeof block);
    block.decode(values + i * block_elements);
  }
}

void decode_floats(const Line& line, float* values) {
  for (int64_t i = 0; i < line.size; ++i) values[i] = static_cast<float>(line.read(i));
}

using Decoder = void (*)(const Line& line, float* values);

Decoder decoder_for(int32_t dtype) {
  switch (dtype) {
    case FERRULE_Q4_0:
      return decode_blocks<BlockQ40>;
    case FERRULE_Q4_1:
      return decode_blocks<BlockQ41>;
    case FERRULE_Q5_0:
      return decode_blocks<BlockQ50>;
    case FERRULE_Q5_1:
      return decode_blocks<BlockQ51>;
    case FERRULE_Q8_0:
      return decode_blocks<BlockQ80>;
    case FERRULE_IQ4_NL:
      return decode_blocks<BlockIq4Nl>;
    case FERRULE_Q2_K:
      return decode_blocks<BlockQ2K>;
    case FERRULE_Q3_K:
      return decode_blocks<BlockQ3K>;
    case FERRULE_Q4_K:
      return decode_blocks<BlockQ4K>;
    case FERRULE_Q5_K:
      return decode_blocks<BlockQ5K>;
    case FERRULE_Q6_K:
      return decode_blocks<BlockQ6K>;
    default:
      return decode_floats;
  }
}

}  // namespace

void decode_bits(const Line& row, float zero, float one, std::vector<float>& values) {
  values.resize(row.size);
  for (int64_t i = 0; i < row.size; ++i) {
    uint64_t word = 0;
    std::memcpy(&word, row.address(i / 64), sizeof(word));
    values[i] = ((word >> (i % 64)) & 1) != 0 ? one : zero;
  }
}

void encode_bits(const Line& x, const Line& bits) {
  for (int64_t first = 0; first < x.size; first += 64) {
    uint64_t word = 0;
    for (int64_t i = first; i < std::min(first + 64, x.size); ++i) {
      if (x.read(i) > 0) word |= uint64_t{1} << (i - first);
    }
    std::memcpy(bits.address(first / 64), &word, sizeof(word));
  }
}

void decode_line(const Line& line, std::vector<float>& values) {
  values.resize(line.size);
  decoder_for(line.dtype)(line, values.data());
}

}  // namespace reference
