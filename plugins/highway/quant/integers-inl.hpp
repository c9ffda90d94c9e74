// What the block types need from each instruction set. A word is a 32-bit lane of four bytes.
#include "simd/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::quant::HWY_NAMESPACE {
namespace {

using namespace highway::HWY_NAMESPACE;

/// Byte `index` of each word, as a signed number.
HWY_INLINE Ints signed_byte(Words words, int index) {
  return hn::ShiftRight<24>(as_ints(hn::ShiftLeftSame(words, 24 - 8 * index)));
}

/// Half `index` of each word, as a signed number.
HWY_INLINE Ints signed_half(Words words, int index) {
  return hn::ShiftRight<16>(as_ints(hn::ShiftLeftSame(words, 16 - 16 * index)));
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4

#undef FERRULE_X86
#if HWY_TARGET == HWY_SSE4
#define FERRULE_X86(name) _mm_##name
#elif HWY_TARGET == HWY_AVX2
#define FERRULE_X86(name) _mm256_##name
#else
#define FERRULE_X86(name) _mm512_##name
#endif

/// In each lane, the sum of the products of the signed halves.
HWY_INLINE Ints dot_halves(Words left, Words right) {
  return Ints{FERRULE_X86(madd_epi16)(left.raw, right.raw)};
}

#else

HWY_INLINE Ints dot_halves(Words left, Words right) {
  return hn::Add(hn::Mul(signed_half(left, 0), signed_half(right, 0)),
                 hn::Mul(signed_half(left, 1), signed_half(right, 1)));
}

#endif

// A DotSum<kBits> adds up, in each lane, the products of the bytes of up to eight pairs of words,
// which are numbered by `step`. Activations are from -127 to 127. Weights are unsigned numbers of
// kBits bits, except that those of 8 bits are signed numbers plus kByteZero. That is 128 where the
// instruction takes unsigned weights, and comes off again as a zero point.

#if HWY_TARGET == HWY_AVX3_DL

constexpr int kByteZero = 128;

template <int kBits>
struct DotSum {
  HWY_INLINE void start(Ints first) { sum = first; }
  HWY_INLINE void add(int /*step*/, Words weights, Words activations) {
    // Highway 1.0.3 checks that the CPU has AVX-512 VNNI, but does not enable the intrinsic.
    auto raw = sum.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(weights.raw), "v"(activations.raw));
    sum.raw = raw;
  }
  HWY_INLINE Ints total() const { return sum; }

  Ints sum;
};

#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4

constexpr int kByteZero = 0;

template <int kBits>
struct DotSum {
  /// How many steps fit in 16 bits. Each adds two products of at most 2^kBits * 127, or 128 * 127
  /// for 8 bits, and 256 * 127 is below 2^15.
  static constexpr int kShortSteps = kBits == 8 ? 1 : 128 >> kBits;

  HWY_INLINE void start(Ints first) {
    sum = first;
    pairs = hn::Zero(kWordTag);
  }
  HWY_INLINE void add(int step, Words weights, Words activations) {
    if constexpr (kBits == 8) {
      // The instruction takes one side unsigned, so the signs move to the other. No activation is
      // -128, which could not be negated.
#if HWY_TARGET <= HWY_AVX3
      activations.raw = _mm512_mask_sub_epi8(activations.raw, _mm512_movepi8_mask(weights.raw),
                                             _mm512_setzero_si512(), activations.raw);
#else
      activations.raw = FERRULE_X86(sign_epi8)(activations.raw, weights.raw);
#endif
      weights.raw = FERRULE_X86(abs_epi8)(weights.raw);
    }
    if (step > 0 && step % kShortSteps == 0) start(total());
    const auto products = FERRULE_X86(maddubs_epi16)(weights.raw, activations.raw);
    auto raw = FERRULE_X86(add_epi16)(pairs.raw, products);
    // Otherwise GCC puts off the additions, and spills the products.
    asm("" : "+v"(raw));
    pairs.raw = raw;
  }
  HWY_INLINE Ints total() const {
    return hn::Add(sum, dot_halves(pairs, hn::Set(kWordTag, 0x00010001)));
  }

  Ints sum;
  Words pairs;
};

#elif defined(FERRULE_NEON_DOT) && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

constexpr int kByteZero = 0;

template <int kBits>
struct DotSum {
  // An implicit constructor would lack the target's attributes, and GCC could not inline into it.
  HWY_INLINE DotSum() : sum(hn::Zero(kIntTag)) {}

  HWY_INLINE void start(Ints first) { sum = first; }
  HWY_INLINE void add(int /*step*/, Words weights, Words activations) {
    // The intrinsic needs Armv8.2, and a compiler would then use that in shared inline functions.
    // So does the assembler, so this is the encoding of sdot %0.4s, %1.16b, %2.16b.
    auto raw = sum.raw;
    asm(".inst 0x4e809400 + .Lnumber_%0 + (.Lnumber_%1 << 5) + (.Lnumber_%2 << 16)"
        : "+w"(raw)
        : "w"(weights.raw), "w"(activations.raw));
    sum.raw = raw;
  }
  HWY_INLINE Ints total() const { return sum; }

  Ints sum;
};

#elif HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

constexpr int kByteZero = 0;

template <int kBits>
struct DotSum {
  /// How many steps fit in 16 bits. Each adds one product, and 256 * 127 is below 2^15.
  static constexpr int kShortSteps = kBits == 8 ? 2 : 256 >> kBits;

  // An implicit constructor would lack the target's attributes, and GCC could not inline into it.
  HWY_INLINE DotSum() : sum(hn::Zero(kIntTag)) {}

  HWY_INLINE void start(Ints first) {
    sum = first;
    lower = upper = vdupq_n_s16(0);
  }
  HWY_INLINE void add(int step, Words weights, Words activations) {
    const int8x16_t left = vreinterpretq_s8_u32(weights.raw);
    const int8x16_t right = vreinterpretq_s8_u32(activations.raw);
    if (step > 0 && step % kShortSteps == 0) start(total());
    lower = vmlal_s8(lower, vget_low_s8(left), vget_low_s8(right));
    upper = vmlal_high_s8(upper, left, right);
  }
  HWY_INLINE Ints total() const {
    return hn::Add(sum, Ints(vpaddq_s32(vpaddlq_s16(lower), vpaddlq_s16(upper))));
  }

  Ints sum;
  int16x8_t lower;
  int16x8_t upper;
};

#else

constexpr int kByteZero = 0;

HWY_NOINLINE inline Ints dot_bytes(Words left, Words right) {
  Ints sum = hn::Zero(kIntTag);
  FERRULE_UNROLLED for (int index = 0; index < 4; ++index) {
    sum = hn::Add(sum, hn::Mul(signed_byte(left, index), signed_byte(right, index)));
  }
  return sum;
}

template <int kBits>
struct DotSum {
  HWY_INLINE void start(Ints first) { sum = first; }
  HWY_INLINE void add(int /*step*/, Words weights, Words activations) {
    sum = hn::Add(sum, dot_bytes(weights, activations));
  }
  HWY_INLINE Ints total() const { return sum; }

  Ints sum;
};

#endif

// A ScaledSum<kBits> adds up DotSums that start at zero and have at most kSteps steps, each times
// an integer scale. `scale` gives the form in which it takes half `index` of each word.

/// This one takes any f32 as a scale. A group's sum is below 2^24, so it converts to f32 exactly.
template <int kBits>
struct FloatScaledSum {
  static constexpr int kSteps = 8;

  static HWY_INLINE Words scale(Words words, int index) {
    return hn::BitCast(kWordTag, hn::ConvertTo(kTag, signed_half(words, index)));
  }
  static HWY_INLINE Floats value_of(Words scale) { return as_floats(scale); }

  HWY_INLINE FloatScaledSum() : sum(hn::Zero(kTag)) {}

  HWY_INLINE void start() { sum = hn::Zero(kTag); }
  HWY_INLINE void add(const DotSum<kBits>& dots, Words scale) {
    sum = hn::MulAdd(hn::ConvertTo(kTag, dots.total()), value_of(scale), sum);
  }
  HWY_INLINE Floats total() const { return sum; }

  Floats sum;
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4 && HWY_TARGET != HWY_AVX3_DL

/// The instruction that widens the 16-bit sums applies the scale at no cost. A block's total is at
/// most 256 * 63 * 127 * 128, which is below 2^31.
template <int kBits>
struct ScaledSum {
  static constexpr int kSteps = DotSum<kBits>::kShortSteps;

  static HWY_INLINE Words scale(Words words, int index) {
    alignas(16) static constexpr uint8_t kBothHalves[2][16] = {
        {0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9, 12, 13, 12, 13},
        {2, 3, 2, 3, 6, 7, 6, 7, 10, 11, 10, 11, 14, 15, 14, 15}};
    const hn::ScalableTag<uint8_t> bytes;
    return hn::BitCast(kWordTag, hn::TableLookupBytes(hn::BitCast(bytes, words),
                                                      hn::LoadDup128(bytes, kBothHalves[index])));
  }
  static HWY_INLINE Floats value_of(Words scale) {
    return hn::ConvertTo(kTag, signed_half(scale, 1));
  }

  HWY_INLINE void start() { sum = hn::Zero(kIntTag); }
  HWY_INLINE void add(const DotSum<kBits>& dots, Words scale) {
    auto raw = hn::Add(sum, dot_halves(dots.pairs, scale)).raw;
    asm("" : "+v"(raw));
    sum.raw = raw;
  }
  HWY_INLINE Floats total() const { return hn::ConvertTo(kTag, sum); }

  Ints sum;
};

#else

template <int kBits>
using ScaledSum = FloatScaledSum<kBits>;

#endif

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE void load_transposed(const char* data, int64_t /*row_stride*/, Words* words) {
  FERRULE_UNROLLED for (int64_t i = 0; i < 4; ++i) std::memcpy(&words[i].raw, data + 4 * i, 4);
}

HWY_INLINE Words look_up_bytes(const uint8_t* table, Words indices) {
  uint32_t word = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    word |= uint32_t{table[(indices.raw >> shift) & 0xff]} << shift;
  }
  return hn::Set(kWordTag, word);
}

#else

/// Sixteen bytes from each of as many places as fill a vector.
HWY_INLINE Words load_pieces(const char* data, [[maybe_unused]] int64_t stride) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  using Piece = const __m128i_u*;
  // Hides the address, or the compiler keeps a pointer for every row and runs out of registers.
  asm("" : "+r"(data));
#if HWY_TARGET == HWY_AVX2
  return Words{_mm256_loadu2_m128i(Piece(data + stride), Piece(data))};
#else
  __m512i pieces = _mm512_castsi128_si512(_mm_loadu_si128(Piece(data)));
  pieces = _mm512_inserti32x4(pieces, _mm_loadu_si128(Piece(data + stride)), 1);
  pieces = _mm512_inserti32x4(pieces, _mm_loadu_si128(Piece(data + 2 * stride)), 2);
  return Words{_mm512_inserti32x4(pieces, _mm_loadu_si128(Piece(data + 3 * stride)), 3)};
#endif
#else
  const hn::Full128<uint8_t> bytes;
  return hn::BitCast(kWordTag, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(data)));
#endif
}

/// Reads four words from each of kLanes rows. Lane r of words[i] is word i of row r.
HWY_INLINE void load_transposed(const char* data, int64_t row_stride, Words* words) {
  const hn::ScalableTag<uint64_t> pairs;
  const Words a = load_pieces(data, 4 * row_stride);
  const Words b = load_pieces(data + row_stride, 4 * row_stride);
  const Words c = load_pieces(data + 2 * row_stride, 4 * row_stride);
  const Words d = load_pieces(data + 3 * row_stride, 4 * row_stride);
  const auto ab_low = hn::BitCast(pairs, hn::InterleaveLower(kWordTag, a, b));
  const auto cd_low = hn::BitCast(pairs, hn::InterleaveLower(kWordTag, c, d));
  const auto ab_high = hn::BitCast(pairs, hn::InterleaveUpper(kWordTag, a, b));
  const auto cd_high = hn::BitCast(pairs, hn::InterleaveUpper(kWordTag, c, d));
  words[0] = hn::BitCast(kWordTag, hn::InterleaveLower(pairs, ab_low, cd_low));
  words[1] = hn::BitCast(kWordTag, hn::InterleaveUpper(pairs, ab_low, cd_low));
  words[2] = hn::BitCast(kWordTag, hn::InterleaveLower(pairs, ab_high, cd_high));
  words[3] = hn::BitCast(kWordTag, hn::InterleaveUpper(pairs, ab_high, cd_high));
}

/// Replaces each byte by its entry in an aligned table of sixteen.
HWY_INLINE Words look_up_bytes(const uint8_t* table, Words indices) {
  const hn::ScalableTag<uint8_t> bytes;
  return hn::BitCast(
      kWordTag, hn::TableLookupBytes(hn::LoadDup128(bytes, table), hn::BitCast(bytes, indices)));
}

#endif

}  // namespace
}  // namespace ferrule::highway::quant::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
