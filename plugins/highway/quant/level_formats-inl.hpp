// The block types whose stored bits are indices of levels, in the terms of formats-inl.hpp. Where
// there are sixteen levels, one shuffle looks them up, and they go on as the signed bytes of Q8_0.
#include <cstddef>

#include "quant/expanded.hpp"
#include "quant/formats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::quant::HWY_NAMESPACE {
namespace {

using Levels = std::array<uint8_t, 16>;

constexpr Levels as_quants(const std::array<int, 16>& levels) {
  Levels bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<uint8_t>(levels[i] + kByteZero);
  return bytes;
}

alignas(16) inline constexpr Levels kIq4Bytes = as_quants({-127, -104, -83, -65, -49, -35, -22, -10,
                                                           1, 13, 25, 38, 53, 69, 89, 113});
/// The 4-bit floats E2M1, in halves.
alignas(16) inline constexpr Levels kFp4Bytes = as_quants({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3,
                                                           -4, -6, -8, -12});

/// Adds a group of 32 elements. Nibble e / 16 of byte e % 16 is the index of e's level.
template <class Sink>
HWY_INLINE void add_levels(const Levels& levels, const char* qs, int64_t stride, unsigned group,
                           const Words* scales, Sink& sink) {
  const Loaded<4> nibbles(qs, stride);
  Words quants[8];
  FERRULE_UNROLLED for (int i = 0; i < 8; ++i) {
    quants[i] = look_up_bytes(levels.data(), field(nibbles[i % 4], i / 4 * 4, 4));
  }
  sink.add(group, quants, scales);
}

/// IQ4_NL, of 32 elements:
///
///   0  d
///   2  qs[16]
struct BlockIq4Nl {
  using Layout = BlockQ80::Layout;
  static constexpr int kQs = 2;
  static constexpr int kBytes = kQs + 16;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    add_levels(kIq4Bytes, block + kQs, stride, 0, nullptr, sink);
    sink.finish(low_f16(word_at(block, stride)), hn::Zero(kTag), nullptr);
  }
};

/// IQ4_XS, of 8 groups of 32 elements. A scale is stored plus 32.
///
///   0  d
///   2  scales_h[2]   bits 4-5 of g are 2-bit field g % 4 of byte g / 4
///   4  scales_l[4]   bits 0-3 of g are nibble g % 2 of byte g / 2
///   8  qs[128]       16 bytes for each group
struct BlockIq4Xs {
  using Layout = LayoutOf<256, 32, 8, kByteZero, false>;
  static constexpr int kQs = 8;
  static constexpr int kBytes = kQs + 128;
  static constexpr int kScaleBias = 32;

  static HWY_INLINE Words with_copy(Words words, int shift) {
    return hn::Or(words, hn::ShiftLeftSame(words, shift));
  }

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<4> header(block, stride);
    Words scales[4];
    FERRULE_UNROLLED for (int half = 0; half < 2; ++half) {
      // Shifted copies bring the four fields of this half each to the bottom of its own byte.
      Words low = hn::And(hn::ShiftRightSame(header[1], 16 * half), hn::Set(kWordTag, 0xffff));
      low = with_copy(hn::And(with_copy(low, 8), hn::Set(kWordTag, 0x00ff00ff)), 4);
      const Words high =
          with_copy(with_copy(hn::BitCast(kWordTag, unsigned_byte(header[0], 2 + half)), 12), 6);
      widen_biased(hn::Or(field(low, 0, 4), field(high, 0, 2, 4)), kScaleBias,
                   scales + int64_t{2} * half);
    }
    for (int half = 0; half < 2; ++half) {
      FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
        const int group = 4 * half + i;
        add_levels(kIq4Bytes, block + kQs + int64_t{16} * group, stride, group, scales, sink);
      }
    }
    sink.finish(low_f16(header[0]), hn::Zero(kTag), scales);
  }
};

/// MXFP4, of 32 elements. The levels count halves, so d is 2^(exponent - 128).
///
///   0  exponent
///   1  qs[16]
struct BlockMxfp4 {
  using Layout = BlockQ80::Layout;
  static constexpr int kQs = 1;
  static constexpr int kBytes = kQs + 16;

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    add_levels(kFp4Bytes, block + kQs, stride, 0, nullptr, sink);
    const Ints exponent = unsigned_byte(word_at(block, stride), 0);
    const Ints one = hn::Set(kIntTag, 1);
    // The exponents 0 and 1 give denormals. For them alone, the second term is the greater.
    const Ints d = hn::Max(hn::ShiftLeft<23>(hn::Sub(exponent, one)),
                           hn::ShiftLeft<21>(hn::Add(exponent, one)));
    sink.finish(as_floats(d), hn::Zero(kTag), nullptr);
  }
};

/// Any other type, as an `Expanded`. Each group's scale is an f32, and has its own word.
struct BlockExpanded {
  struct Layout : LayoutOf<Expanded::kElements, Expanded::kGroup, 7, Expanded::kZero, false> {
    static constexpr bool kHasFloatScales = true;
  };
  static constexpr int kBytes = sizeof(Expanded);

  template <class Sink>
  static HWY_INLINE void unpack(const char* block, int64_t stride, Sink& sink) {
    const Loaded<Layout::kGroups> scales(block + offsetof(Expanded, scales), stride);
    for (unsigned group = 0; group < Layout::kGroups; ++group) {
      const Loaded<4> quants(block + Expanded::kGroup * group, stride);
      sink.add(group, quants.words, scales.words);
    }
    sink.finish(hn::Set(kTag, 1), hn::Zero(kTag), scales.words);
  }
};

}  // namespace
}  // namespace ferrule::highway::quant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
