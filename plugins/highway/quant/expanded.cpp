// The layouts use ggml's names for their fields, and count a byte's fields from its lowest bits.
// A block has 256 elements unless it says otherwise, and d is an f16. Octet o is the elements from
// 8 * o on, which are made together as the bytes of a 64-bit word. In the IQ types, a stored scale
// s means 2s + 1.
#include "quant/expanded.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

#include "codebooks.hpp"
#include "ferrule/plugin.h"

namespace ferrule::highway::quant {
namespace {

constexpr uint64_t kEachByte = 0x0101010101010101;

template <class T>
T read(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

float from_f16(uint32_t bits) {
  const uint32_t magnitude = bits & 0x7fff;
  const uint32_t exponent_gap = magnitude < 0x7c00 ? 127 - 15 : 255 - 31;
  const float value = magnitude < 0x400
                          ? static_cast<float>(magnitude) * 0x1p-24F
                          : std::bit_cast<float>((magnitude << 13) + (exponent_gap << 23));
  return (bits & 0x8000) != 0 ? -value : value;
}

float read_f16(const uint8_t* bytes) { return from_f16(read<uint16_t>(bytes)); }

/// A codebook with a byte for each element, which holds factor * level + bias.
template <size_t kWidth, size_t kLevels, size_t kEntries>
constexpr auto in_bytes(const codebooks::Codebook<kWidth, kLevels, kEntries>& codebook,
                        int factor = 1, int bias = 0) {
  using Word = std::conditional_t<kWidth == 8, uint64_t, uint32_t>;
  std::array<Word, kLevels> bytes{};
  for (size_t i = 0; i < kLevels; ++i) bytes[i] = factor * codebook.levels[i] + bias;
  const Word* levels = bytes.data();  // The compiler evaluates a pointer faster than a call.
  std::array<Word, kEntries> words{};
  for (size_t i = 0; i < kEntries; ++i) {
    Word word = 0;
    size_t digits = codebook.entries[i];
    for (size_t shift = 0; shift < 8 * kWidth; shift += 8, digits /= kLevels) {
      word |= levels[digits % kLevels] << shift;
    }
    words[i] = word;
  }
  return words;
}

/// For eight signs, 0x7f in the byte of each negative element.
constexpr auto kSignMasks = [] {
  std::array<uint64_t, 256> masks{};
  for (size_t signs = 0; signs < masks.size(); ++signs) {
    for (int i = 0; i < 8; ++i) masks[signs] |= uint64_t{signs >> i & 1} * 0x7f << (8 * i);
  }
  return masks;
}();

/// The same for seven signs. The eighth makes the number of negative elements even.
constexpr auto kEvenSignMasks = [] {
  std::array<uint64_t, 128> masks{};
  for (size_t signs = 0; signs < masks.size(); ++signs) {
    masks[signs] = kSignMasks[signs + size_t{128} * (std::popcount(signs) % 2)];
  }
  return masks;
}();

void store_octet(uint8_t* quants, int64_t octet, uint64_t bytes) {
  std::memcpy(quants + 8 * octet, &bytes, sizeof(bytes));
}

/// Each byte of `positive` is 64 + m. Then 64 - m is its complement in 7 bits, plus 1.
void store_signed(uint8_t* quants, int64_t octet, uint64_t positive, uint64_t sign_mask) {
  static_assert(Expanded::kZero == 64);
  store_octet(quants, octet, (positive ^ sign_mask) + (sign_mask & kEachByte));
}

/// The scales of the two halves of 32 elements.
void store_scales(float* scales, int64_t group, float unit, uint32_t first, uint32_t second) {
  scales[2 * group] = unit * static_cast<float>(2 * first + 1);
  scales[2 * group + 1] = unit * static_cast<float>(2 * second + 1);
}

/// IQ3_S. Each index stands for four elements, and the scales count d.
///
///     0  d
///     2  qs[64]      bits 0-7 of each index
///    66  qh[8]       bit 8 of index i is bit i % 8 of byte i / 8
///    74  signs[32]   a byte for each octet
///   106  scales[4]   a nibble for each 32 elements
void expand_iq3_s(const uint8_t* block, uint8_t* quants, float* scales) {
  static constexpr auto kGrid = in_bytes(codebooks::kIq3S, 1, Expanded::kZero);
  const float unit = read_f16(block);
  for (int64_t group = 0; group < 8; ++group) {
    const uint32_t high = block[66 + group];
    const auto entry = [&](int64_t i) -> uint64_t {
      return kGrid[block[2 + 8 * group + i] | (high << (8 - i) & 0x100)];
    };
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) {
      store_signed(quants, 4 * group + i, entry(2 * i) | entry(2 * i + 1) << 32,
                   kSignMasks[block[74 + 4 * group + i]]);
    }
    const uint32_t scale = block[106 + group / 2] >> (group % 2 * 4) & 0xf;
    store_scales(scales, group, unit, scale, scale);
  }
}

/// IQ3_XXS. Each index stands for four elements, and the scales count d / 4.
///
///    0  d
///    2  qs[64]   the indices
///   66  32 bits for each 32 elements: seven signs for each octet, and then the scale
void expand_iq3_xxs(const uint8_t* block, uint8_t* quants, float* scales) {
  static constexpr auto kGrid = in_bytes(codebooks::kIq3Xxs, 1, Expanded::kZero);
  const float unit = read_f16(block) / 4;
  for (int64_t group = 0; group < 8; ++group) {
    const uint8_t* indices = block + 2 + 8 * group;
    const auto rest = read<uint32_t>(block + 66 + 4 * group);
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) {
      store_signed(quants, 4 * group + i,
                   kGrid[indices[2 * i]] | uint64_t{kGrid[indices[2 * i + 1]]} << 32,
                   kEvenSignMasks[rest >> (7 * i) & 0x7f]);
    }
    store_scales(scales, group, unit, rest >> 28, rest >> 28);
  }
}

/// IQ2_S. The scales count d / 8, as in the other IQ2 types.
///
///    0  d
///    2  qs[32]      bits 0-7 of each octet's index
///   34  signs[32]   a byte for each octet
///   66  qh[8]       bits 8-9 of o's index are 2-bit field o % 4 of byte o / 4
///   74  scales[8]   a nibble for each 16 elements
void expand_iq2_s(const uint8_t* block, uint8_t* quants, float* scales) {
  static constexpr auto kGrid = in_bytes(codebooks::kIq2S, 1, Expanded::kZero);
  const float unit = read_f16(block) / 8;
  for (int64_t group = 0; group < 8; ++group) {
    const uint32_t high = block[66 + group];
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) {
      const int64_t octet = 4 * group + i;
      store_signed(quants, octet, kGrid[block[2 + octet] | (high << (8 - 2 * i) & 0x300)],
                   kSignMasks[block[34 + octet]]);
    }
    store_scales(scales, group, unit, block[74 + group] & 0xf, block[74 + group] >> 4);
  }
}

/// IQ2_XS:
///
///    0  d
///    2  qs[32]      16 bits for each octet: an index of nine bits, and then seven signs
///   66  scales[8]   a nibble for each 16 elements
void expand_iq2_xs(const uint8_t* block, uint8_t* quants, float* scales) {
  static constexpr auto kGrid = in_bytes(codebooks::kIq2Xs, 1, Expanded::kZero);
  const float unit = read_f16(block) / 8;
  for (int64_t group = 0; group < 8; ++group) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) {
      const int64_t octet = 4 * group + i;
      const uint32_t bits = read<uint16_t>(block + 2 + 2 * octet);
      store_signed(quants, octet, kGrid[bits & 0x1ff], kEvenSignMasks[bits >> 9]);
    }
    store_scales(scales, group, unit, block[66 + group] & 0xf, block[66 + group] >> 4);
  }
}

/// IQ2_XXS:
///
///   0  d
///   2  8 bytes for each 32 elements: four indices, seven signs for each octet, and then the scale
void expand_iq2_xxs(const uint8_t* block, uint8_t* quants, float* scales) {
  static constexpr auto kGrid = in_bytes(codebooks::kIq2Xxs, 1, Expanded::kZero);
  const float unit = read_f16(block) / 8;
  for (int64_t group = 0; group < 8; ++group) {
    const uint8_t* indices = block + 2 + 8 * group;
    const auto rest = read<uint32_t>(indices + 4);
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) {
      store_signed(quants, 4 * group + i, kGrid[indices[i]],
                   kEvenSignMasks[rest >> (7 * i) & 0x7f]);
    }
    store_scales(scales, group, unit, rest >> 28, rest >> 28);
  }
}

/// An IQ1 element is -1, 0 or 1, plus 1/8, or minus 1/8 if `down` is 1. The quants count eighths.
uint64_t iq1_octet(uint32_t index, uint64_t down) {
  static constexpr auto kGrid = in_bytes(codebooks::kIq1, 8, Expanded::kZero + 1);
  return kGrid[index] - down * 2 * kEachByte;
}

/// IQ1_M:
///
///    0  qs[32]      bits 0-7 of each octet's index
///   32  qh[16]      a nibble for each octet: bits 8-10 of the index, and then `down`
///   48  scales[4]   16 bits for each 64 elements: four scales of 3 bits, and then a nibble of d
void expand_iq1_m(const uint8_t* block, uint8_t* quants, float* scales) {
  uint32_t d = 0;
  for (int64_t i = 0; i < 4; ++i) d |= (block[49 + 2 * i] >> 4) << (4 * i);
  const float unit = from_f16(d) / 8;
  for (int64_t group = 0; group < 8; ++group) {
    const uint32_t high = read<uint16_t>(block + 32 + 2 * group);
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) {
      const int64_t octet = 4 * group + i;
      const uint32_t nibble = high >> (4 * i);
      store_octet(quants, octet, iq1_octet(block[octet] | (nibble & 7) << 8, nibble >> 3 & 1));
    }
    const uint32_t pair = read<uint16_t>(block + 48 + group / 2 * 2) >> (group % 2 * 6);
    store_scales(scales, group, unit, pair & 7, pair >> 3 & 7);
  }
}

/// IQ1_S:
///
///    0  d
///    2  qs[32]   bits 0-7 of each octet's index
///   34  qh[8]    16 bits for each 32 elements: bits 8-10 of each index, a 3-bit scale, and `down`
void expand_iq1_s(const uint8_t* block, uint8_t* quants, float* scales) {
  const float unit = read_f16(block) / 8;
  for (int64_t group = 0; group < 8; ++group) {
    const uint32_t high = read<uint16_t>(block + 34 + 2 * group);
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) {
      const int64_t octet = 4 * group + i;
      store_octet(quants, octet,
                  iq1_octet(block[2 + octet] | (high >> (3 * i) & 7) << 8, high >> 15));
    }
    store_scales(scales, group, unit, high >> 12 & 7, high >> 12 & 7);
  }
}

/// TQ2_0. A quant is stored plus 1.
///
///    0  qs[64]   e is 2-bit field e / 32 % 4 of byte e / 128 * 32 + e % 32
///   64  d
void expand_tq2_0(const uint8_t* block, uint8_t* quants, float* scales) {
  for (int64_t word = 0; word < 8; ++word) {
    const auto fields = read<uint64_t>(block + 8 * word);
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; ++i) {
      store_octet(quants, word / 4 * 16 + 4 * i + word % 4,
                  (fields >> (2 * i) & 3 * kEachByte) + (Expanded::kZero - 1) * kEachByte);
    }
  }
  std::fill_n(scales, 16, read_f16(block + 64));
}

/// A byte over 256 is a fraction. Its digit i in base 3, less 1, is element i * kBytes + the
/// byte's.
template <int64_t kBytes, int64_t kDigits>
void expand_trits(const uint8_t* bytes, uint8_t* quants) {
  auto fractions = read<std::array<uint8_t, kBytes>>(bytes);
  for (int64_t digit = 0; digit < kDigits; ++digit) {
    for (int64_t i = 0; i < kBytes; ++i) {
      const int tripled = 3 * fractions[i];
      quants[digit * kBytes + i] = static_cast<uint8_t>((tripled >> 8) + Expanded::kZero - 1);
      fractions[i] = static_cast<uint8_t>(tripled);
    }
  }
}

/// TQ1_0:
///
///    0  qs[32]   five digits each, for the first 160 elements
///   32  qs[16]   five digits each, for the next 80
///   48  qh[4]    four digits each, for the last 16
///   52  d
void expand_tq1_0(const uint8_t* block, uint8_t* quants, float* scales) {
  expand_trits<32, 5>(block, quants);
  expand_trits<16, 5>(block + 32, quants + 160);
  expand_trits<4, 4>(block + 48, quants + 240);
  std::fill_n(scales, 16, read_f16(block + 52));
}

/// The low nibble of each byte is an E2M1 float. Its magnitudes 0 to 7 are 0, 1, 2, 3, 4, 6, 8 and
/// 12 halves: the code, plus what the code has above 4, plus 2 for the last.
void store_fp4(uint8_t* quants, int64_t octet, uint64_t codes) {
  const uint64_t above = codes & (codes >> 2 & kEachByte) * 3;
  const uint64_t is_last = above & above >> 1 & kEachByte;
  const uint64_t halves = (codes & 7 * kEachByte) + above + 2 * is_last;
  store_signed(quants, octet, halves + Expanded::kZero * kEachByte,
               (codes >> 3 & kEachByte) * 0x7f);
}

/// NVFP4, of 4 groups of 16 elements:
///
///   0  d[4]     each group's scale, an E4M3 float whose sign is ignored; 0x7f means 0
///   4  qs[32]   8 bytes for each group: nibble e / 8 of byte e % 8 is element e
void expand_nvfp4(const uint8_t* block, uint8_t* quants, float* scales) {
  for (int64_t group = 0; group < 4; ++group) {
    const auto nibbles = read<uint64_t>(block + 4 + 8 * group);
    store_fp4(quants, 2 * group, nibbles);
    store_fp4(quants, 2 * group + 1, nibbles >> 4);
    // As an f16 the same bits are 2^8 times smaller, denormals too. The quants count halves.
    scales[group] = block[group] == 0x7f ? 0 : from_f16((block[group] & 0x7f) << 7) * 0x1p7F;
  }
}

}  // namespace

Expander expander_for(int32_t dtype) {
  switch (dtype) {
    case FERRULE_IQ3_S:
      return expand_iq3_s;
    case FERRULE_IQ3_XXS:
      return expand_iq3_xxs;
    case FERRULE_IQ2_S:
      return expand_iq2_s;
    case FERRULE_IQ2_XS:
      return expand_iq2_xs;
    case FERRULE_IQ2_XXS:
      return expand_iq2_xxs;
    case FERRULE_IQ1_M:
      return expand_iq1_m;
    case FERRULE_IQ1_S:
      return expand_iq1_s;
    case FERRULE_TQ2_0:
      return expand_tq2_0;
    case FERRULE_TQ1_0:
      return expand_tq1_0;
    case FERRULE_NVFP4:
      return expand_nvfp4;
    default:
      return nullptr;
  }
}

}  // namespace ferrule::highway::quant
