// The block types that look their elements up in a codebook. A block has 32 octets of 8 elements.
// An octet is one entry of the codebook, or two in the IQ3 types, times its group's step.
#pragma once

#include <bit>

#include "codebooks.hpp"
#include "fields.hpp"

namespace reference {

using Octet = std::array<int, 8>;

/// The levels of the entries at these indices, one after the other.
template <size_t kWidth, size_t kLevels, size_t kEntries>
Octet look_up(const codebooks::Codebook<kWidth, kLevels, kEntries>& codebook,
              const std::array<int, 8 / kWidth>& indices) {
  Octet octet{};
  size_t count = 0;
  for (const int index : indices) {
    size_t digits = codebook.entries[index];
    for (size_t i = 0; i < kWidth; ++i, digits /= kLevels) {
      octet[count++] = codebook.levels[digits % kLevels];
    }
  }
  return octet;
}

/// A group's scale is stored as n, and means the odd number 2n + 1.
inline float odd_step(float unit, int stored) { return times(unit, 2 * stored + 1); }

/// Bit i of `signs` negates element i.
inline void write_signed(float* values, int64_t octet, float step, const Octet& levels, int signs) {
  for (int i = 0; i < 8; ++i) {
    values[8 * octet + i] = times(step, (signs >> i & 1) != 0 ? -levels[i] : levels[i]);
  }
}

/// Adds to seven signs the eighth, which makes the number of negative elements even.
inline int with_parity(int signs) {
  return signs | (std::popcount(static_cast<unsigned>(signs)) % 2) << 7;
}

/// Seven signs for each of a group's four octets, and above them the group's scale.
struct SignsAndScale {
  Word<4> word;

  int signs(int octet) const { return with_parity(word.bits(7 * (octet % 4), 7)); }
  int scale() const { return word.bits(28, 4); }
};

struct BlockIq3S {
  Half scale_unit;
  std::array<uint8_t, 64> low;
  Packed<64, 1, 1> high;
  std::array<uint8_t, 32> signs;
  Packed<8, 4, 1> scales;

  int index(int entry) const { return high[entry] << 8 | low[entry]; }

  void decode(float* values) const {
    const float unit = scale_unit.value();
    for (int octet = 0; octet < 32; ++octet) {
      write_signed(values, octet, odd_step(unit, scales[octet / 4]),
                   look_up(codebooks::kIq3S, {index(2 * octet), index(2 * octet + 1)}),
                   signs[octet]);
    }
  }
};

struct BlockIq3Xxs {
  Half scale_unit;
  std::array<std::array<uint8_t, 2>, 32> indices;
  std::array<SignsAndScale, 8> groups;

  void decode(float* values) const {
    const float unit = scale_unit.value() / 4;
    for (int octet = 0; octet < 32; ++octet) {
      const SignsAndScale& group = groups[octet / 4];
      write_signed(values, octet, odd_step(unit, group.scale()),
                   look_up(codebooks::kIq3Xxs, {indices[octet][0], indices[octet][1]}),
                   group.signs(octet));
    }
  }
};

struct BlockIq2S {
  Half scale_unit;
  std::array<uint8_t, 32> low;
  std::array<uint8_t, 32> signs;
  Packed<32, 2, 1> high;
  Packed<16, 4, 1> scales;

  void decode(float* values) const {
    const float unit = scale_unit.value() / 8;
    for (int octet = 0; octet < 32; ++octet) {
      write_signed(values, octet, odd_step(unit, scales[octet / 2]),
                   look_up(codebooks::kIq2S, {high[octet] << 8 | low[octet]}), signs[octet]);
    }
  }
};

struct BlockIq2Xs {
  Half scale_unit;
  std::array<Word<2>, 32> octets;  // an index of nine bits, and above it seven signs
  Packed<16, 4, 1> scales;

  void decode(float* values) const {
    const float unit = scale_unit.value() / 8;
    for (int octet = 0; octet < 32; ++octet) {
      write_signed(values, octet, odd_step(unit, scales[octet / 2]),
                   look_up(codebooks::kIq2Xs, {octets[octet].bits(0, 9)}),
                   with_parity(octets[octet].bits(9, 7)));
    }
  }
};

struct BlockIq2Xxs {
  struct Group {
    std::array<uint8_t, 4> indices;
    SignsAndScale rest;
  };

  Half scale_unit;
  std::array<Group, 8> groups;

  void decode(float* values) const {
    const float unit = scale_unit.value() / 8;
    for (int octet = 0; octet < 32; ++octet) {
      const Group& group = groups[octet / 4];
      write_signed(values, octet, odd_step(unit, group.rest.scale()),
                   look_up(codebooks::kIq2Xxs, {group.indices[octet % 4]}),
                   group.rest.signs(octet));
    }
  }
};

/// The IQ1 codebook has -1, 0 and 1. In place of signs, one bit moves them all 1/8 up or down.
inline void write_shifted(float* values, int64_t octet, float step, int index, bool down) {
  const Octet levels = look_up(codebooks::kIq1, {index});
  const float shift = down ? -0.125F : 0.125F;
  for (int i = 0; i < 8; ++i)
    values[8 * octet + i] = step * (static_cast<float>(levels[i]) + shift);
}

struct BlockIq1M {
  std::array<uint8_t, 32> low;
  Packed<32, 4, 1> high;          // three more bits of the index, and above them the shift
  std::array<Word<2>, 4> scales;  // four of three bits, and above them a quarter of the f16 unit

  Half scale_unit() const {
    const auto byte = [&](int first) {
      return static_cast<std::byte>(scales[first + 1].bits(12, 4) << 4 | scales[first].bits(12, 4));
    };
    return {{byte(0), byte(2)}};
  }

  void decode(float* values) const {
    const float unit = scale_unit().value();
    for (int octet = 0; octet < 32; ++octet) {
      const int group = octet / 2;
      write_shifted(values, octet, odd_step(unit, scales[group / 4].bits(3 * (group % 4), 3)),
                    (high[octet] & 7) << 8 | low[octet], high[octet] >= 8);
    }
  }
};

struct BlockIq1S {
  Half scale_unit;
  std::array<uint8_t, 32> low;
  std::array<Word<2>, 8> groups;  // three more bits of four indices, a 3-bit scale, and the shift

  void decode(float* values) const {
    const float unit = scale_unit.value();
    for (int octet = 0; octet < 32; ++octet) {
      const Word<2>& group = groups[octet / 4];
      write_shifted(values, octet, odd_step(unit, group.bits(12, 3)),
                    group.bits(3 * (octet % 4), 3) << 8 | low[octet], group.bits(15, 1) != 0);
    }
  }
};

}  // namespace reference
