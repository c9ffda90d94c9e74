// linear with a weight of bits, a few rows of x at a time. A block of the weight is transposed,
// still packed, so that each lane holds a 32-bit word of another row.
#include "bits/task-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::strips {

inline constexpr int64_t kWordBits = 32;

HWY_INLINE void load_words(const uint32_t* from, Words (&words)[kTileVectors]) {
  FERRULE_UNROLLED for (int part = 0; part < kTileVectors; ++part) {
    words[part] = hn::Load(WordTag(), from + part * kLanes);
  }
}

/// Rows of x that are bits: x . w = 2 * count(x and w) - count(x).
template <int kRows>
class BitStrip {
 public:
  static constexpr int64_t kBlockWords = 64;
  static constexpr int64_t kScratchFloats = 0;

  BitStrip(const FerruleTensor& x, int64_t first_row, Range words, float* /*scratch*/)
      : word_count_(words.count) {
    for (int row = 0; row < kRows; ++row) {
      std::memcpy(words_[row],
                  data_of<uint64_t>(x) + (first_row + row) * x.strides[0] + words.begin / 2,
                  words.count * sizeof(uint32_t));
      uint64_t ones = 0;
      for (int64_t word = 0; word < words.count; ++word) ones += hwy::PopCount(words_[row][word]);
      ones_[row] = static_cast<float>(ones);
    }
  }

  HWY_INLINE void multiply(const uint32_t* panel, Floats (&sums)[kRows][kTileVectors]) const {
    Words counts[kRows][kTileVectors];
    FERRULE_UNROLLED for (auto& row : counts) {
      FERRULE_UNROLLED for (Words& count : row) count = hn::Zero(WordTag());
    }
    int64_t word = 0;
    do {
      Words weights[kTileVectors];
      load_words(panel + word * kTileColumns, weights);
      FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
        const Words x = hn::Set(WordTag(), words_[row][word]);
        FERRULE_UNROLLED for (int part = 0; part < kTileVectors; ++part) {
          counts[row][part] =
              hn::Add(counts[row][part], hn::PopulationCount(hn::And(x, weights[part])));
        }
      }
    } while (++word < word_count_);
    FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
      FERRULE_UNROLLED for (int part = 0; part < kTileVectors; ++part) {
        const Floats count = hn::ConvertTo(FloatTag(), as_ints(counts[row][part]));
        sums[row][part] = hn::MulSub(count, splat(2.0F), splat(ones_[row]));
      }
    }
  }

 private:
  uint32_t words_[kRows][kBlockWords];
  float ones_[kRows];
  int64_t word_count_;
};

/// As many bits as it takes to choose a lane.
inline constexpr int kGroupBits = kLanes == 16 ? 4 : kLanes == 8 ? 3 : kLanes == 4 ? 2 : 1;
inline constexpr int64_t kWordGroups = divide_up(kWordBits, kGroupBits);

/// The entry of `table` that each word's lowest kGroupBits choose.
HWY_INLINE Floats look_up(Floats table, Words words) {
#if HWY_TARGET == HWY_SCALAR  // The second entry is the negative of the first.
  return hn::Xor(table, as_floats(hn::ShiftLeft<31>(words)));
#else
#if HWY_IS_DEBUG_BUILD || !HWY_ARCH_X86 || HWY_TARGET > HWY_AVX2  // AVX ignores the higher bits.
  words = hn::And(words, hn::Set(WordTag(), kLanes - 1));
#endif
  return hn::TableLookupLanes(table, hn::IndicesFromVec(FloatTag(), as_ints(words)));
#endif
}

/// Rows of x that are f32. Each group of neighbours becomes a vector of their sums with all choices
/// of signs, so that one shuffle and one addition stand for kGroupBits multiply-adds.
template <int kRows>
class FloatStrip {
 public:
  static constexpr int64_t kBlockWords = 32;
  static constexpr int64_t kScratchFloats = kBlockWords * kWordGroups * kRows * kLanes;

  FloatStrip(const FerruleTensor& x, int64_t first_row, Range words, float* scratch)
      : tables_(scratch), word_count_(words.count) {
    Floats signs[kGroupBits];
    FERRULE_UNROLLED for (int bit = 0; bit < kGroupBits; ++bit) {
      const auto is_set = hn::TestBit(hn::Iota(IntTag(), 0), splat(int32_t{1} << bit));
      signs[bit] = hn::IfThenElse(hn::RebindMask(FloatTag(), is_set), splat(1.0F), splat(-1.0F));
    }
    float padded[kWordBits] = {};
    for (int row = 0; row < kRows; ++row) {
      float* table = scratch + row * kLanes;
      for (int64_t word = words.begin; word < words.end(); ++word) {
        const float* values = data_of<float>(x) + (first_row + row) * x.strides[0];
        values += word * kWordBits;
        if (const int64_t rest = x.shape[1] - word * kWordBits; rest < kWordBits) {
          std::copy_n(values, rest, padded);
          values = padded;
        }
        _Pragma("GCC unroll 16") for (int first = 0; first < kWordBits; first += kGroupBits) {
          Floats sum = hn::Mul(signs[0], splat(values[first]));
          FERRULE_UNROLLED for (int bit = 1; bit < kGroupBits; ++bit) {
            if (first + bit < kWordBits)
              sum = hn::MulAdd(signs[bit], splat(values[first + bit]), sum);
          }
          hn::Store(sum, FloatTag(), table);
          table += kRows * kLanes;
        }
      }
    }
  }

  HWY_INLINE void multiply(const uint32_t* panel, Floats (&sums)[kRows][kTileVectors]) const {
    FERRULE_UNROLLED for (auto& row : sums) {
      FERRULE_UNROLLED for (Floats& sum : row) sum = splat(0.0F);
    }
    const float* tables = tables_;
    for (int64_t word = 0; word < word_count_; ++word) {
      Words weights[kTileVectors];
      load_words(panel + word * kTileColumns, weights);
      for (int64_t group = 0; group < kWordGroups; ++group) {
        FERRULE_UNROLLED for (int row = 0; row < kRows; ++row, tables += kLanes) {
          const Floats table = hn::Load(FloatTag(), tables);
          FERRULE_UNROLLED for (int part = 0; part < kTileVectors; ++part) {
            sums[row][part] = hn::Add(sums[row][part], look_up(table, weights[part]));
          }
        }
        FERRULE_UNROLLED for (Words& bits : weights) bits = hn::ShiftRight<kGroupBits>(bits);
      }
    }
  }

 private:
  const float* tables_;  ///< [groups, kRows, lanes]
  int64_t word_count_;
};

template <template <int> class Strip>
class Product {
 public:
  static constexpr int kStripRows = 4;
  static constexpr int64_t kTaskColumns = 1024;
  static constexpr int64_t kColumnStep = kTileColumns;

  /// The strip's, and then the panels.
  static int64_t scratch_bytes(const FerruleTensor& weight) {
    const int64_t words = std::min(divide_up(weight.shape[1], kWordBits), Strip<1>::kBlockWords);
    const int64_t panels = words * round_up(std::min(weight.shape[0], kTaskColumns), 64);
    return (Strip<kStripRows>::kScratchFloats + panels) * int64_t{sizeof(float)};
  }

  static void multiply(const BitTask& task) {
    auto* panels = static_cast<uint32_t*>(task.scratch) + Strip<kStripRows>::kScratchFloats;
    const Range all_words = {0, divide_up(task.call.inputs[1].shape[1], kWordBits)};
    for (int64_t first = 0; first < all_words.count; first += Strip<1>::kBlockWords) {
      const Range words = all_words.from(first, Strip<1>::kBlockWords);
      for (int64_t done = 0; done < task.columns.count; done += kTileColumns) {
        transpose_words(task, task.columns.from(task.columns.begin + done, kTileColumns), words,
                        panels + done * words.count, kTileColumns);
      }
      const Block block = {words, words.end() == all_words.count, panels};
      int64_t row = task.rows.begin;
      for (; row + kStripRows <= task.rows.end(); row += kStripRows) {
        multiply_strip<kStripRows>(task, block, row);
      }
      for (; row < task.rows.end(); ++row) multiply_strip<1>(task, block, row);
    }
  }

 private:
  /// A part of the depth, and its weight as [panels, words, kTileColumns].
  struct Block {
    Range words;
    bool is_last;
    const uint32_t* panels;
  };

  template <int kRows>
  static void multiply_strip(const BitTask& task, const Block& block, int64_t first_row) {
    const Strip<kRows> strip(task.call.inputs[0], first_row, block.words,
                             static_cast<float*>(task.scratch));
    for (int64_t done = 0; done < task.columns.count; done += kTileColumns) {
      Floats sums[kRows][kTileVectors];
      strip.multiply(block.panels + done * block.words.count, sums);
      HWY_ALIGN float tile[kRows][kTileColumns];
      FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
        FERRULE_UNROLLED for (int part = 0; part < kTileVectors; ++part) {
          hn::Store(sums[row][part], FloatTag(), tile[row] + part * kLanes);
        }
      }
      const Range columns = task.columns.from(task.columns.begin + done, kTileColumns);
      for (int row = 0; row < kRows; ++row) {
        store_sums(task.call, tile[row], first_row + row, columns, block.words.begin == 0,
                   block.is_last);
      }
    }
  }
};

}  // namespace ferrule::highway::HWY_NAMESPACE::strips
HWY_AFTER_NAMESPACE();
