// The GGUF block types. Each `unpack` reads one block from every row of a strip. It calls
// `sink.add(group, quants, scales)` for the groups in order, and then
// `sink.finish(unit, offset_unit, minimums)`. An element's value is
// unit * scale * (quant - kZero) - offset_unit * minimum.
//
// Scales and minimums are 16-bit integers, two to a word: see pair_of and half_of. A block of one
// group has neither, and both count as 1. A block with a zero point gives its scales as minimums.
#if defined(FERRULE_QUANT_FORMATS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_QUANT_FORMATS_INL
#undef FERRULE_QUANT_FORMATS_INL
#else
#define FERRULE_QUANT_FORMATS_INL
#endif

#include "quant_integers-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::quant::HWY_NAMESPACE {

/// A group is the elements that share a scale. A block has a zero point or an offset, never both.
template <int kBlockElements, int kGroupElements, int kQuantBits, int kZeroPoint, bool kOffset>
struct LayoutOf {
  static constexpr int kElements = kBlockElements;
  static constexpr int kGroups = kBlockElements / kGroupElements;
  static constexpr int kPairs = kGroups / 2;
  static constexpr int kWords = kGroupElements / 4;  ///< Of one group.
  static constexpr int kBits = kQuantBits;
  static constexpr int kZero = kZeroPoint;
  static constexpr bool kHasOffset = kOffset;
};

/// Where a group's scale lies. This is the order that costs least to make from bytes.
constexpr unsigned pair_of(unsigned group) { return group / 4 * 2 + group % 2; }
constexpr int half_of(unsigned group) { return static_cast<int>(group / 2 % 2); }

/// kCount consecutive words of a block, from each row.
template <int kCount>
struct Loaded {
  HWY_INLINE Loaded(const char* data, int64_t row_stride) {
    FERRULE_UNROLLED for (int64_t i = 0; i < kCount; i += 4) {
      load_transposed(data + 4 * i, row_stride, words + i);
    }
  }
  HWY_INLINE Words operator[](int index) const { return words[index]; }

  Words words[kCount];
};

/// In every byte, keeps `count` bits from bit `from` on, and moves them to bit `to`.
HWY_INLINE Words field(Words words, int from, int count, int to = 0) {
  const Words moved =
      from >= to ? hn::ShiftRightSame(words, from - to) : hn::ShiftLeftSame(words, to - from);
  return hn::And(moved, hn::Set(kWordTag, (((1U << count) - 1) << to) * 0x01010101U));
}

HWY_INLINE Ints unsigned_byte(Words words, int index) {
  return hn::BitCast(kIntTag,
                     hn::And(hn::ShiftRightSame(words, 8 * index), hn::Set(kWordTag, 0xff)));
}

/// Makes two pairs of the four bytes of each word.
HWY_INLINE void widen_unsigned(Words bytes, Words* pairs) {
  pairs[0] = hn::And(bytes, hn::Set(kWordTag, 0x00ff00ff));
  pairs[1] = hn::And(hn::ShiftRight<8>(bytes), hn::Set(kWordTag, 0x00ff00ff));
}

/// The same, for bytes that hold a signed number plus `bias`.
HWY_INLINE void widen_biased(Words bytes, uint32_t bias, Words* pairs) {
  widen_unsigned(bytes, pairs);
  // With 0x8000 added, the lower half cannot borrow from the upper.
  const Words shift = hn::Set(kWordTag, (0x8000 - bias) * 0x00010001U);
  FERRULE_UNROLLED for (int i = 0; i < 2; ++i) {
    pairs[i] = hn::Xor(hn::Add(pairs[i], shift), hn::Set(kWordTag, 0x80008000U));
  }
}

/// Exchanges the bits under `mask` with those `distance` above them.
HWY_INLINE Words swap_bits(Words words, uint32_t mask, int distance) {
  const Words changes =
      hn::And(hn::Xor(words, hn::ShiftRightSame(words, distance)), hn::Set(kWordTag, mask));
  return hn::Xor(hn::Xor(words, changes), hn::ShiftLeftSame(changes, distance));
}

/// Q4_0, Q4_1, Q5_0 and Q5_1: a step, perhaps a minimum, perhaps 32 fifth bits, and nibbles.
template <int kBits, bool kHasMinimum>
struct SmallBlock {
  using Layout = LayoutOf<32, 32, kBits, kHasMinimum ? 0 : 1 << (kBits - 1), kHasMinimum>;
  static constexpr int kHeaderBytes = kHasMinimum ? 4 : 2;
  static constexpr int kBytes = kHeaderBytes + 4 * kBits;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<4> header(block, stride);
    const Loaded<4> nibbles(block + kBytes - 16, stride);
    const Words in_order =
        kHasMinimum ? header[1]
                    : hn::Or(hn::ShiftRight<16>(header[0]), hn::ShiftLeft<16>(header[1]));
    // Bit 4 * i + j goes to byte j, where it is bit i % 2 * 4 + i / 2.
    const Words high = swap_bits(swap_bits(in_order, 0x00aa00aa, 7), 0x0000cccc, 14);
    Words quants[8];
    FERRULE_UNROLLED for (int i = 0; i < 8; ++i) {
      quants[i] = field(nibbles[i % 4], i / 4 * 4, 4);
      if constexpr (kBits == 5) quants[i] = hn::Or(quants[i], field(high, i % 2 * 4 + i / 2, 1, 4));
    }
    sink.add(0, quants, nullptr);
    sink.finish(lower_half(header[0]), hn::Neg(upper_half(header[0])), nullptr);
  }
};

struct BlockQ80 {
  using Layout = LayoutOf<32, 32, 8, kByteZero, false>;
  static constexpr int kBytes = 34;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<8> bytes(block + 2, stride);
    Words quants[8];
    FERRULE_UNROLLED for (int i = 0; i < 8; ++i) {
      quants[i] = hn::Xor(bytes[i], hn::Set(kWordTag, kByteZero * 0x01010101U));
    }
    sink.add(0, quants, nullptr);
    sink.finish(lower_half(Loaded<4>(block, stride)[0]), hn::Zero(kFloatTag), nullptr);
  }
};

struct BlockIq4Nl {
  using Layout = BlockQ80::Layout;
  static constexpr int kBytes = 18;
  alignas(16) static constexpr std::array<uint8_t, 16> kLevels = [] {
    std::array<uint8_t, 16> levels{};
    size_t count = 0;
    for (const int level :
         {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}) {
      levels[count++] = static_cast<uint8_t>(level + kByteZero);
    }
    return levels;
  }();

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<4> nibbles(block + 2, stride);
    Words quants[8];
    FERRULE_UNROLLED for (int i = 0; i < 8; ++i) {
      quants[i] = look_up_bytes(kLevels.data(), field(nibbles[i % 4], i / 4 * 4, 4));
    }
    sink.add(0, quants, nullptr);
    sink.finish(lower_half(Loaded<4>(block, stride)[0]), hn::Zero(kFloatTag), nullptr);
  }
};

/// 16 bytes of scales and minimums, 64 of quants, and two units.
struct BlockQ2K {
  using Layout = LayoutOf<256, 16, 2, 0, true>;
  static constexpr int kBytes = 84;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<4> header(block, stride);
    Words scales[8];
    Words minimums[8];
    FERRULE_UNROLLED for (int64_t i = 0; i < 4; ++i) {
      widen_unsigned(field(header.words[i], 0, 4), scales + 2 * i);
      widen_unsigned(field(header.words[i], 4, 4), minimums + 2 * i);
    }
    for (int half = 0; half < 2; ++half) {
      const Loaded<8> low(block + 16 + int64_t{32} * half, stride);
      FERRULE_UNROLLED for (int group = 0; group < 8; ++group) {
        Words quants[4];
        FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
          quants[i] = field(low[group % 2 * 4 + i], group / 2 * 2, 2);
        }
        sink.add(8 * half + group, quants, scales);
      }
    }
    const Words units = Loaded<4>(block + kBytes - 16, stride)[3];
    sink.finish(lower_half(units), upper_half(units), minimums);
  }
};

/// 32 bytes of third bits, 64 of lower bits, 12 of 6-bit scales, and their unit.
struct BlockQ3K {
  using Layout = LayoutOf<256, 16, 3, 4, false>;
  static constexpr int kBytes = 110;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<4> header(block + 92, stride);
    Words scales[8];
    FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
      widen_biased(hn::Or(field(header[1 + i % 2], i / 2 * 4, 4), field(header[3], 2 * i, 2, 4)),
                   32, scales + int64_t{2} * i);
    }
    Loaded<8> high(block, stride);
    for (int half = 0; half < 2; ++half) {
      const Loaded<8> low(block + 32 + int64_t{32} * half, stride);
      FERRULE_UNROLLED for (int group = 0; group < 8; ++group) {
        Words quants[4];
        FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
          const int word = group % 2 * 4 + i;
          quants[i] =
              hn::Or(field(low[word], group / 2 * 2, 2), field(high[word], group / 2, 1, 2));
        }
        sink.add(8 * half + group, quants, scales);
      }
      FERRULE_UNROLLED for (Words& words : high.words) words = hn::ShiftRight<4>(words);
    }
    sink.finish(upper_half(Loaded<4>(block + kBytes - 16, stride)[3]), hn::Zero(kFloatTag), scales);
  }
};

/// Q4_K and Q5_K: two units, 12 bytes of 6-bit scales and minimums, perhaps 32 bytes of fifth bits,
/// and 128 of nibbles.
template <int kBits>
struct NibbleBlockK {
  using Layout = LayoutOf<256, 32, kBits, 0, true>;
  static constexpr int kBytes = 16 + 32 * kBits;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<4> header(block, stride);
    Words scales[4];
    widen_unsigned(field(header[1], 0, 6), scales);
    widen_unsigned(hn::Or(field(header[3], 0, 4), field(header[1], 6, 2, 4)), scales + 2);
    Loaded<8> high(block + 16, stride);
    for (int half = 0; half < 2; ++half) {
      FERRULE_UNROLLED for (int pair = 0; pair < 2; ++pair) {
        const Loaded<8> low(block + kBytes - 128 + int64_t{32} * (2 * half + pair), stride);
        FERRULE_UNROLLED for (int side = 0; side < 2; ++side) {
          const int group = 2 * pair + side;
          Words quants[8];
          FERRULE_UNROLLED for (int i = 0; i < 8; ++i) {
            quants[i] = field(low[i], 4 * side, 4);
            if constexpr (kBits == 5) quants[i] = hn::Or(quants[i], field(high[i], group, 1, 4));
          }
          sink.add(4 * half + group, quants, scales);
        }
      }
      FERRULE_UNROLLED for (Words& words : high.words) words = hn::ShiftRight<4>(words);
    }
    Words minimums[4];
    widen_unsigned(field(header[2], 0, 6), minimums);
    widen_unsigned(hn::Or(field(header[3], 4, 4), field(header[2], 6, 2, 4)), minimums + 2);
    sink.finish(lower_half(header[0]), upper_half(header[0]), minimums);
  }
};

/// 128 bytes of nibbles, 64 of upper bits, 16 signed scales, and their unit.
struct BlockQ6K {
  using Layout = LayoutOf<256, 16, 6, 32, false>;
  static constexpr int kBytes = 210;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<4> header(block + 192, stride);
    Words scales[8];
    FERRULE_UNROLLED for (int64_t i = 0; i < 4; ++i) {
      widen_biased(hn::Xor(header.words[i], hn::Set(kWordTag, 0x80808080U)), 128, scales + 2 * i);
    }
    for (int half = 0; half < 2; ++half) {
      const Loaded<8> high(block + 128 + int64_t{32} * half, stride);
      Words low[16];
      FERRULE_UNROLLED for (int group = 0; group < 8; ++group) {
        const int first = group % 4 * 4;
        if (group < 4)
          load_transposed(block + int64_t{4} * (16 * half + first), stride, low + first);
        Words quants[4];
        FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
          quants[i] = hn::Or(field(low[first + i], group / 4 * 4, 4),
                             field(high[first % 8 + i], group / 2 * 2, 2, 4));
        }
        sink.add(8 * half + group, quants, scales);
      }
    }
    sink.finish(upper_half(Loaded<4>(block + kBytes - 16, stride)[3]), hn::Zero(kFloatTag), scales);
  }
};

}  // namespace ferrule::highway::quant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
