// The GGUF block types, with ggml's names for their fields. An element's value is
//
//   d * scale * (quant - kZero) - dmin * min
//
// The block has d and dmin, which are f16, and the element's group has scale and min. In a block of
// one group both count as 1. In the layouts below, e is an element's index in its block and g is a
// group's. A byte's fields are counted from its lowest bits.
//
// Each `unpack` reads one block from every row of a strip. Lane r of a vector holds a word of row
// r, so one shift and one mask decode four elements of every row. For the groups in order it calls
// `sink.add(group, quants, scales)`, where byte j of quants[i] is the group's element 4 * i + j.
// Then it calls `sink.finish(d, dmin, mins)`. Scales and mins are 16-bit integers, two to a word:
// see pair_of and half_of. A block with a zero point gives its scales as mins.
#include "quant/integers-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::quant::HWY_NAMESPACE {
namespace {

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
  static constexpr bool kHasFloatScales = false;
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

/// A load takes 16 bytes, and must stay inside the block, which may be the tensor's last.
HWY_INLINE Words word_at(const char* start, int64_t stride) { return Loaded<4>(start, stride)[0]; }
HWY_INLINE Words word_before(const char* end, int64_t stride) {
  return Loaded<4>(end - 16, stride)[3];
}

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

/// Makes two pairs of the four bytes of each word: bytes 0 and 2, and bytes 1 and 3.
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

/// Q4_0, Q4_1, Q5_0 and Q5_1, of 32 elements. The fields follow each other with no gaps:
///
///   d    2 bytes
///   m    2 bytes   only in Q4_1 and Q5_1, which add it. The others have a zero point of 8 or 16.
///   qh   4 bytes   only in Q5_0 and Q5_1: bit 4 of e is bit e % 8 of byte e / 8
///   qs  16 bytes   bits 0-3 of e are nibble e / 16 of byte e % 16
template <int kBits, bool kHasMinimum>
struct BlockQ4OrQ5 {
  using Layout = LayoutOf<32, 32, kBits, kHasMinimum ? 0 : 1 << (kBits - 1), kHasMinimum>;
  static constexpr int kQh = kHasMinimum ? 4 : 2;
  static constexpr int kQs = kQh + (kBits == 5 ? 4 : 0);
  static constexpr int kBytes = kQs + 16;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<4> header(block, stride);
    const Loaded<4> nibbles(block + kQs, stride);
    const Words qh =
        kQh == 4 ? header[1] : hn::Or(hn::ShiftRight<16>(header[0]), hn::ShiftLeft<16>(header[1]));
    // Element 4 * i + j needs its bit in byte j. Two swaps put it there, as bit i % 2 * 4 + i / 2.
    const Words high = swap_bits(swap_bits(qh, 0x00aa00aa, 7), 0x0000cccc, 14);
    Words quants[8];
    FERRULE_UNROLLED for (int i = 0; i < 8; ++i) {
      quants[i] = field(nibbles[i % 4], i / 4 * 4, 4);
      if constexpr (kBits == 5) quants[i] = hn::Or(quants[i], field(high, i % 2 * 4 + i / 2, 1, 4));
    }
    sink.add(0, quants, nullptr);
    sink.finish(low_f16(header[0]), hn::Neg(high_f16(header[0])), nullptr);
  }
};

/// Q8_0, of 32 elements:
///
///   0  d
///   2  qs[32]   signed bytes
struct BlockQ80 {
  using Layout = LayoutOf<32, 32, 8, kByteZero, false>;
  static constexpr int kQs = 2;
  static constexpr int kBytes = kQs + 32;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<8> bytes(block + kQs, stride);
    Words quants[8];
    FERRULE_UNROLLED for (int i = 0; i < 8; ++i) {
      // Flipping the top bit of a signed byte adds 128.
      quants[i] = hn::Xor(bytes[i], hn::Set(kWordTag, kByteZero * 0x01010101U));
    }
    sink.add(0, quants, nullptr);
    sink.finish(low_f16(word_at(block, stride)), hn::Zero(kTag), nullptr);
  }
};

/// Q2_K, of 16 groups of 16 elements:
///
///    0  scales[16]   byte g has the scale in its low nibble, and the min in its high one
///   16  qs[64]       e is 2-bit field e / 32 % 4 of byte e / 128 * 32 + e % 32
///   80  d, dmin
struct BlockQ2K {
  using Layout = LayoutOf<256, 16, 2, 0, true>;
  static constexpr int kQs = 16;
  static constexpr int kBytes = 84;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<4> header(block, stride);
    Words scales[8];
    Words mins[8];
    FERRULE_UNROLLED for (int64_t i = 0; i < 4; ++i) {
      widen_unsigned(field(header.words[i], 0, 4), scales + 2 * i);
      widen_unsigned(field(header.words[i], 4, 4), mins + 2 * i);
    }
    for (int half = 0; half < 2; ++half) {
      const Loaded<8> low(block + kQs + int64_t{32} * half, stride);
      FERRULE_UNROLLED for (int group = 0; group < 8; ++group) {
        Words quants[4];
        FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
          quants[i] = field(low[group % 2 * 4 + i], group / 2 * 2, 2);
        }
        sink.add(8 * half + group, quants, scales);
      }
    }
    const Words d_and_dmin = word_before(block + kBytes, stride);
    sink.finish(low_f16(d_and_dmin), high_f16(d_and_dmin), mins);
  }
};

/// Q3_K, of 16 groups of 16 elements. A quant is stored plus 4, and a scale plus 32.
///
///     0  hmask[32]    bit 2 of e is bit e / 32 of byte e % 32
///    32  qs[64]       bits 0-1 of e are 2-bit field e / 32 % 4 of byte e / 128 * 32 + e % 32
///    96  scales[12]   bits 0-3 of g are nibble g / 8 of byte g % 8,
///                     and bits 4-5 are 2-bit field g / 4 of byte 8 + g % 4
///   108  d
struct BlockQ3K {
  using Layout = LayoutOf<256, 16, 3, 4, false>;
  static constexpr int kHmask = 0;
  static constexpr int kQs = 32;
  static constexpr int kScales = 96;
  static constexpr int kBytes = 110;
  static constexpr int kScaleBias = 32;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    // The load starts a word early, to end inside the block.
    const Loaded<4> packed(block + kScales - 4, stride);
    Words scales[8];
    FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
      const Words low_bits = field(packed[1 + i % 2], i / 2 * 4, 4);
      const Words high_bits = field(packed[3], 2 * i, 2, 4);
      widen_biased(hn::Or(low_bits, high_bits), kScaleBias, scales + int64_t{2} * i);
    }
    Loaded<8> high(block + kHmask, stride);
    for (int half = 0; half < 2; ++half) {
      const Loaded<8> low(block + kQs + int64_t{32} * half, stride);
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
    sink.finish(high_f16(word_before(block + kBytes, stride)), hn::Zero(kTag), scales);
  }
};

/// Q4_K and Q5_K, of 8 groups of 32 elements, with 6-bit scales and mins:
///
///        0  d, dmin
///        4  scales[4]   bits 0-5 of byte g are g's scale, and 6-7 are bits 4-5 of (g + 4)'s
///        8  scales[4]   the same for the mins
///       12  scales[4]   byte g has bits 0-3 of the scale of g + 4, and above them those of its min
///       16  qh[32]      only in Q5_K: bit 4 of e is bit e / 32 of byte e % 32
/// 16 or 48  qs[128]     bits 0-3 of e are nibble e / 32 % 2 of byte e / 64 * 32 + e % 32
template <int kBits>
struct BlockQ4KOrQ5K {
  using Layout = LayoutOf<256, 32, kBits, 0, true>;
  static constexpr int kQh = 16;
  static constexpr int kQs = kQh + (kBits == 5 ? 32 : 0);
  static constexpr int kBytes = kQs + 128;
  enum HeaderWord { kDAndDmin, kScales, kMins, kLowBits };

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<4> header(block, stride);
    Words scales[4];
    widen_unsigned(field(header[kScales], 0, 6), scales);
    widen_unsigned(hn::Or(field(header[kLowBits], 0, 4), field(header[kScales], 6, 2, 4)),
                   scales + 2);
    Loaded<8> high(block + kQh, stride);
    for (int half = 0; half < 2; ++half) {
      FERRULE_UNROLLED for (int pair = 0; pair < 2; ++pair) {
        const Loaded<8> low(block + kQs + int64_t{32} * (2 * half + pair), stride);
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
    Words mins[4];
    widen_unsigned(field(header[kMins], 0, 6), mins);
    widen_unsigned(hn::Or(field(header[kLowBits], 4, 4), field(header[kMins], 6, 2, 4)), mins + 2);
    sink.finish(low_f16(header[kDAndDmin]), high_f16(header[kDAndDmin]), mins);
  }
};

/// Q6_K, of 16 groups of 16 elements. A quant is stored plus 32.
///
///     0  ql[128]      bits 0-3 of e are nibble e / 64 % 2 of byte e / 128 * 64 + e % 64
///   128  qh[64]       bits 4-5 of e are 2-bit field e / 32 % 4 of byte e / 128 * 32 + e % 32
///   192  scales[16]   signed bytes
///   208  d
struct BlockQ6K {
  using Layout = LayoutOf<256, 16, 6, 32, false>;
  static constexpr int kQl = 0;
  static constexpr int kQh = 128;
  static constexpr int kScales = 192;
  static constexpr int kBytes = 210;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<4> header(block + kScales, stride);
    Words scales[8];
    FERRULE_UNROLLED for (int64_t i = 0; i < 4; ++i) {
      // x86 cannot shift bytes to extend their signs, so they are biased and then widened.
      widen_biased(hn::Xor(header.words[i], hn::Set(kWordTag, 0x80808080U)), 128, scales + 2 * i);
    }
    for (int half = 0; half < 2; ++half) {
      const Loaded<8> high(block + kQh + int64_t{32} * half, stride);
      Words low[16];
      FERRULE_UNROLLED for (int group = 0; group < 8; ++group) {
        const int first = group % 4 * 4;
        if (group < 4)
          load_transposed(block + kQl + int64_t{4} * (16 * half + first), stride, low + first);
        Words quants[4];
        FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
          quants[i] = hn::Or(field(low[first + i], group / 4 * 4, 4),
                             field(high[first % 8 + i], group / 2 * 2, 2, 4));
        }
        sink.add(8 * half + group, quants, scales);
      }
    }
    sink.finish(high_f16(word_before(block + kBytes, stride)), hn::Zero(kTag), scales);
  }
};

}  // namespace
}  // namespace ferrule::highway::quant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
