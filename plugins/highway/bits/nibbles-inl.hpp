// linear of bits and bits, for targets that cannot count a word's bits. Each byte lane holds four
// bits of another row of the weight. Four bits of two rows of x choose a table, and one shuffle of
// it gives both rows' counts of common bits, in the two halves of each byte.
#include <bit>
#include <span>

#include "bits/task-inl.hpp"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

/// [x's two nibbles][a nibble of the weight]
alignas(64) inline constexpr auto kCommonBitCounts = [] {
  std::array<std::array<uint8_t, 16>, 256> tables{};
  for (unsigned x = 0; x < 256; ++x) {
    for (unsigned weight = 0; weight < 16; ++weight) {
      tables[x][weight] = std::popcount(x & weight) + 16 * std::popcount(x >> 4 & weight);
    }
  }
  return tables;
}();

class NibbleProduct {
 public:
  static constexpr int kVectors = 4;
  static constexpr int64_t kByteLanes = 4 * kLanes;
  static constexpr int64_t kTaskColumns = kVectors * kByteLanes;
  static constexpr int64_t kColumnStep = kTaskColumns;
  static constexpr int64_t kStripRows = 16;

  static int64_t scratch_bytes(const FerruleTensor& weight) {
    const int64_t words = std::min(divide_up(weight.shape[1], 32), kBlockWords);
    return (4 * words + 8 * words + kNibblesPerSum) * kTaskColumns;
  }

  static void multiply(const BitTask& task) {
    const FerruleTensor& weight = task.call.inputs[1];
    const Range all_words = {0, divide_up(weight.shape[1], 32)};
    for (int64_t first = 0; first < all_words.count; first += kBlockWords) {
      const Range words = all_words.from(first, kBlockWords);
      auto* transposed = static_cast<uint32_t*>(task.scratch);
      auto* panel = reinterpret_cast<uint8_t*>(transposed + words.count * kTaskColumns);
      transpose_words(task, task.columns, words, transposed, kTaskColumns);
      split_nibbles(transposed, words.count, panel);
      for (int64_t row = task.rows.begin; row < task.rows.end(); row += kStripRows) {
        multiply_strip(task, task.rows.from(row, kStripRows), words, panel,
                       words.end() == all_words.count);
      }
    }
  }

 private:
  using ByteTag = hn::ScalableTag<uint8_t>;
  using HalfTag = hn::ScalableTag<uint16_t>;
  using Bytes = hn::Vec<ByteTag>;
  using Halves = hn::Vec<HalfTag>;

  static constexpr int64_t kBlockWords = 64;
  /// Half a byte holds the counts of three nibbles, and a whole one those of 63.
  static constexpr int64_t kNibblesPerSum = 3;
  static constexpr int64_t kNibblesPerRun = 63;

  /// One row's counts, from the even and the odd bytes of each vector.
  using Counts = uint16_t[kVectors][2][2 * kLanes];

  /// The panel is [nibbles, kTaskColumns]: every byte's low nibble, and then every high one. Byte b
  /// of word lane l is the vector's column b * kLanes + l.
  static void split_nibbles(const uint32_t* transposed, int64_t words, uint8_t* panel) {
    const WordTag tag;
    const Words low_half = hn::Set(tag, 0x0000FFFF);
    const Words even_bytes = hn::Set(tag, 0x00FF00FF);
    const Words low_nibbles = hn::Set(tag, 0x0F0F0F0F);
    for (int64_t vector = 0; vector < words * kVectors; ++vector) {
      const uint32_t* from = transposed + vector * kByteLanes;
      Words halves[4];
      FERRULE_UNROLLED for (int part = 0; part < 2; ++part) {
        const Words a = hn::Load(tag, from + part * kLanes);
        const Words b = hn::Load(tag, from + (part + 2) * kLanes);
        halves[part] = hn::Or(hn::And(a, low_half), hn::ShiftLeft<16>(b));
        halves[part + 2] = hn::Or(hn::ShiftRight<16>(a), hn::AndNot(low_half, b));
      }
      uint8_t* to = panel + vector / kVectors * 4 * kTaskColumns + vector % kVectors * kByteLanes;
      FERRULE_UNROLLED for (int byte = 0; byte < 4; ++byte, to += kTaskColumns) {
        const Words a = halves[byte & 2];
        const Words b = halves[byte | 1];
        const Words bytes = hn::Or(hn::And(even_bytes, byte % 2 == 0 ? a : hn::ShiftRight<8>(a)),
                                   hn::AndNot(even_bytes, byte % 2 == 0 ? hn::ShiftLeft<8>(b) : b));
        hn::Store(hn::BitCast(ByteTag(), hn::And(bytes, low_nibbles)), ByteTag(), to);
        hn::Store(hn::BitCast(ByteTag(), hn::And(hn::ShiftRight<4>(bytes), low_nibbles)), ByteTag(),
                  to + 4 * words * kTaskColumns);
      }
    }
    std::fill_n(panel + 8 * words * kTaskColumns, kNibblesPerSum * kTaskColumns, 0);
  }

  /// The table for each of the panel's nibbles, and then the empty one to fill the last sum.
  static void choose_tables(const uint32_t* first, const uint32_t* second, int64_t words,
                            uint32_t* choices) {
    for_each_vector<WordTag>(words, [&](auto at) FERRULE_SIMD_LAMBDA {
      const Words low = hn::Set(WordTag(), 0x0F0F0F0F);
      const Words a = at.load(first);
      const Words b = at.load(second);
      at.store(hn::Or(hn::And(low, a), hn::AndNot(low, hn::ShiftLeft<4>(b))), choices);
      at.store(hn::Or(hn::And(low, hn::ShiftRight<4>(a)), hn::AndNot(low, b)), choices + words);
    });
    choices[2 * words] = 0;
  }

  static HWY_INLINE void add_to(uint16_t* counts, Halves more) {
    hn::Store(hn::Add(hn::Load(HalfTag(), counts), more), HalfTag(), counts);
  }

  static HWY_INLINE void count_run(const uint8_t* panel, const uint8_t* choices, int64_t nibbles,
                                   Counts& first, Counts& second) {
    // The halves of a byte are parted only at the end, from the sums of the bytes as they are and
    // of pairs of bytes shifted by four bits. Both wrap.
    Bytes plain[kVectors];
    Bytes shifted[kVectors];
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      plain[part] = shifted[part] = hn::Zero(ByteTag());
    }
    const uint8_t* end = choices + nibbles;
    do {
      Bytes tables[kNibblesPerSum];
      FERRULE_UNROLLED for (Bytes& table : tables) {
        table = hn::LoadDup128(ByteTag(), kCommonBitCounts[*choices++].data());
      }
      FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
        Bytes sum = hn::Zero(ByteTag());
        FERRULE_UNROLLED for (int next = 0; next < kNibblesPerSum; ++next) {
          const uint8_t* weights = panel + next * kTaskColumns + part * kByteLanes;
          sum = hn::Add(sum, hn::TableLookupBytes(tables[next], hn::Load(ByteTag(), weights)));
        }
        plain[part] = hn::Add(plain[part], sum);
        shifted[part] = hn::Add(
            shifted[part], hn::BitCast(ByteTag(), hn::ShiftRight<4>(hn::BitCast(HalfTag(), sum))));
        optimization_barrier(plain[part]);
        optimization_barrier(shifted[part]);
      }
      panel += kNibblesPerSum * kTaskColumns;
    } while (choices < end);

    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      const auto below = [](Halves mixed, Halves above) FERRULE_SIMD_LAMBDA {
        return hn::And(hn::Sub(mixed, hn::ShiftLeft<4>(above)), hn::Set(HalfTag(), 0xFF));
      };
      const Halves odd_second = hn::ShiftRight<8>(hn::BitCast(HalfTag(), shifted[part]));
      const Halves odd_first =
          below(hn::ShiftRight<8>(hn::BitCast(HalfTag(), plain[part])), odd_second);
      const Halves even_second = below(hn::BitCast(HalfTag(), shifted[part]), odd_first);
      add_to(first[part][0], below(hn::BitCast(HalfTag(), plain[part]), even_second));
      add_to(first[part][1], odd_first);
      add_to(second[part][0], even_second);
      add_to(second[part][1], odd_second);
    }
  }

  /// x . w = 2 * count(x and w) - count(x)
  static void to_sums(const Counts& counts, int64_t ones, float* sums) {
    for (const auto& vector : counts) {
      FERRULE_UNROLLED for (int byte = 0; byte < 4; ++byte, sums += kLanes) {
        const Words both = hn::BitCast(WordTag(), hn::Load(HalfTag(), vector[byte % 2]));
        const Words count =
            byte < 2 ? hn::And(both, hn::Set(WordTag(), 0xFFFF)) : hn::ShiftRight<16>(both);
        hn::Store(hn::MulSub(hn::ConvertTo(FloatTag(), as_ints(count)), splat(2.0F),
                             splat(static_cast<float>(ones))),
                  FloatTag(), sums);
      }
    }
  }

  static void multiply_strip(const BitTask& task, Range rows, Range words, const uint8_t* panel,
                             bool is_last) {
    const FerruleTensor& x = task.call.inputs[0];
    const auto bits_of = [&](int64_t row) {
      row = rows.begin + std::min(row, rows.count - 1);
      return data_of<const uint64_t>(x) + row * x.strides[0] + words.begin / 2;
    };
    const int64_t pairs = divide_up(rows.count, 2);
    HWY_ALIGN Counts counts[kStripRows];
    std::memset(counts, 0, 2 * pairs * sizeof(Counts));
    uint32_t choices[kStripRows / 2][2 * kBlockWords + 1];
    for (int64_t pair = 0; pair < pairs; ++pair) {
      choose_tables(reinterpret_cast<const uint32_t*>(bits_of(2 * pair)),
                    reinterpret_cast<const uint32_t*>(bits_of(2 * pair + 1)), words.count,
                    choices[pair]);
    }
    const Range nibbles = {0, 8 * words.count};
    for (int64_t first = 0; first < nibbles.count; first += kNibblesPerRun) {
      prefetch_results(task, rows.from(rows.begin + first / kNibblesPerRun * 2, 2), task.columns);
      for (int64_t pair = 0; pair < pairs; ++pair) {
        count_run(panel + first * kTaskColumns, reinterpret_cast<uint8_t*>(choices[pair]) + first,
                  nibbles.from(first, kNibblesPerRun).count, counts[2 * pair],
                  counts[2 * pair + 1]);
      }
    }
    for (int64_t row = 0; row < rows.count; ++row) {
      int64_t ones = 0;
      for (const uint64_t word : std::span(bits_of(row), divide_up(words.count, 2))) {
        ones += static_cast<int64_t>(hwy::PopCount(word));
      }
      HWY_ALIGN float sums[kTaskColumns];
      to_sums(counts[row], ones, sums);
      store_sums(task.call, sums, rows.begin + row, task.columns, words.begin == 0, is_last);
    }
  }
};

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
