#define HWY_WANT_AVX3_DL
// linear with a weight of bits. A block of the weight is transposed, still packed, so that each
// lane holds a 32-bit word of another row, and a few rows of x at a time pass over it.
#include "bits_linear.hpp"

#include "gemm.hpp"
#include "gemm_target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bits_linear.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "vectors-inl.hpp"

#undef FERRULE_UNROLLED
#define FERRULE_UNROLLED _Pragma("GCC unroll 8")

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {
namespace {

using gemm::Range;
using WordTag = hn::ScalableTag<uint32_t>;
using Words = hn::Vec<WordTag>;

constexpr int64_t kWordBits = 32;
constexpr int kStripRows = 4;
constexpr int kVectors = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3) ? 4 : 2;
constexpr int64_t kPanelColumns = kVectors * kWideLanes;
constexpr int64_t kBlockColumns = 1024;

HWY_INLINE void load_words(const uint32_t* from, Words (&words)[kVectors]) {
  FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
    words[part] = hn::Load(WordTag(), from + part * kWideLanes);
  }
}

// Counters hold the number of set bits in each word: whole where the CPU can count so, and
// otherwise for each byte apart, which overflows after kCounterWords.
#if HWY_TARGET == HWY_AVX3_DL || HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
using CounterTag = WordTag;
constexpr int64_t kCounterWords = 1024;
HWY_INLINE Words total_of(Words counters) { return counters; }
#else
using CounterTag = hn::ScalableTag<uint8_t>;
constexpr int64_t kCounterWords = 255 / 8;
HWY_INLINE Words total_of(hn::Vec<CounterTag> counters) {
  const Words bytes = hn::BitCast(WordTag(), counters);
  const Words even = hn::Set(WordTag(), 0x00FF00FF);
  const Words pairs = hn::Add(hn::And(bytes, even), hn::And(hn::ShiftRight<8>(bytes), even));
  return hn::ShiftRight<16>(hn::Add(pairs, hn::ShiftLeft<16>(pairs)));
}
#endif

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

  HWY_INLINE void multiply(const uint32_t* panel, Floats (&sums)[kRows][kVectors]) const {
    FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
      FERRULE_UNROLLED for (Floats& sum : sums[row]) sum = splat(-ones_[row]);
    }
    for (int64_t first = 0; first < word_count_; first += kCounterWords) {
      hn::Vec<CounterTag> counters[kRows][kVectors];
      FERRULE_UNROLLED for (auto& row : counters) {
        FERRULE_UNROLLED for (auto& counter : row) counter = hn::Zero(CounterTag());
      }
      const int64_t end = std::min(first + kCounterWords, word_count_);
      int64_t word = first;
      do {
        Words weights[kVectors];
        load_words(panel + word * kPanelColumns, weights);
        FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
          const Words x = hn::Set(WordTag(), words_[row][word]);
          FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
            const auto both = hn::BitCast(CounterTag(), hn::And(x, weights[part]));
            counters[row][part] = hn::Add(counters[row][part], hn::PopulationCount(both));
          }
        }
      } while (++word < end);
      FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
        FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
          const Floats count = hn::ConvertTo(FloatTag(), as_ints(total_of(counters[row][part])));
          sums[row][part] = hn::MulAdd(count, splat(2.0F), sums[row][part]);
        }
      }
    }
  }

 private:
  uint32_t words_[kRows][kBlockWords];
  float ones_[kRows];
  int64_t word_count_;
};

/// As many bits as it takes to choose a lane.
constexpr int kGroupBits = kWideLanes == 16 ? 4 : kWideLanes == 8 ? 3 : kWideLanes == 4 ? 2 : 1;
constexpr int64_t kWordGroups = divide_up(kWordBits, kGroupBits);

/// The entry of `table` that each word's lowest kGroupBits choose.
HWY_INLINE Floats look_up(Floats table, Words words) {
#if HWY_TARGET == HWY_SCALAR  // The second entry is the negative of the first.
  return hn::Xor(table, as_floats(hn::ShiftLeft<31>(words)));
#else
#if HWY_IS_DEBUG_BUILD || !HWY_ARCH_X86 || HWY_TARGET > HWY_AVX2  // AVX ignores the higher bits.
  words = hn::And(words, hn::Set(WordTag(), kWideLanes - 1));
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
  static constexpr int64_t kScratchFloats = kBlockWords * kWordGroups * kRows * kWideLanes;

  FloatStrip(const FerruleTensor& x, int64_t first_row, Range words, float* scratch)
      : tables_(scratch), word_count_(words.count) {
    Floats signs[kGroupBits];
    FERRULE_UNROLLED for (int bit = 0; bit < kGroupBits; ++bit) {
      const auto is_set = hn::TestBit(hn::Iota(IntTag(), 0), splat(int32_t{1} << bit));
      signs[bit] = hn::IfThenElse(hn::RebindMask(FloatTag(), is_set), splat(1.0F), splat(-1.0F));
    }
    float padded[kWordBits] = {};
    for (int row = 0; row < kRows; ++row) {
      float* table = scratch + row * kWideLanes;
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
          table += kRows * kWideLanes;
        }
      }
    }
  }

  HWY_INLINE void multiply(const uint32_t* panel, Floats (&sums)[kRows][kVectors]) const {
    FERRULE_UNROLLED for (auto& row : sums) {
      FERRULE_UNROLLED for (Floats& sum : row) sum = splat(0.0F);
    }
    const float* tables = tables_;
    for (int64_t word = 0; word < word_count_; ++word) {
      Words weights[kVectors];
      load_words(panel + word * kPanelColumns, weights);
      for (int64_t group = 0; group < kWordGroups; ++group) {
        FERRULE_UNROLLED for (int row = 0; row < kRows; ++row, tables += kWideLanes) {
          const Floats table = hn::Load(FloatTag(), tables);
          FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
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

/// A part of the product, and its weight as [panels, words, kPanelColumns].
struct Block {
  Range columns;
  Range words;
  bool is_last;
  const uint32_t* panels;
};

void add_row(const float* first, const float* second, float* sums, int64_t count) {
  for_each_vector(count, [&](auto at) FERRULE_SIMD_LAMBDA {
    at.store(hn::Add(at.load(first), at.load(second)), sums);
  });
}

template <template <int> class Strip, int kRows>
void multiply_strip(const FerruleCall& call, const Block& block, int64_t first_row,
                    float* scratch) {
  const Strip<kRows> strip(call.inputs[0], first_row, block.words, scratch);
  const int64_t width = call.outputs[0].shape[1];
  // The bias comes last, so that a sum of whole numbers stays exact until then.
  static constexpr std::array<float, kPanelColumns> kNoBias{};
  const bool adds_bias = block.is_last && call.input_count > 2;
  for (int64_t done = 0; done < block.columns.count; done += kPanelColumns) {
    Floats sums[kRows][kVectors];
    strip.multiply(block.panels + done * block.words.count, sums);
    HWY_ALIGN float tile[kRows][kPanelColumns];
    FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
      FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
        hn::Store(sums[row][part], FloatTag(), tile[row] + part * kWideLanes);
      }
    }
    const Range columns = block.columns.from(block.columns.begin + done, kPanelColumns);
    const float* bias = adds_bias ? data_of<float>(call.inputs[2]) + columns.begin : kNoBias.data();
    for (int row = 0; row < kRows; ++row) {
      float* result = data_of<float>(call.outputs[0]) + (first_row + row) * width + columns.begin;
      __builtin_prefetch(result + kPanelColumns, 1);
      if (block.words.begin != 0) add_row(tile[row], result, tile[row], columns.count);
      add_row(tile[row], bias, result, columns.count);
    }
  }
}

void transpose_weight(const FerruleContext& context, const FerruleTensor& weight, Range columns,
                      Range words, float* panels) {
  const auto transpose = gemm::kernels_for(context).transpose;  // It only moves bits.
  const int64_t stride = 2 * weight.strides[0];
  for (int64_t first = columns.begin; first < columns.end(); first += kPanelColumns) {
    transpose(data_of<float>(weight) + first * stride + words.begin, stride,
              columns.from(first, kPanelColumns).count, words.count, panels, kPanelColumns);
    panels += kPanelColumns * words.count;
  }
}

/// A thread's scratch: its strip's, and then the panels.
template <template <int> class Strip>
int64_t scratch_floats(const FerruleTensor& weight) {
  const int64_t words = std::min(divide_up(weight.shape[1], kWordBits), Strip<1>::kBlockWords);
  return Strip<kStripRows>::kScratchFloats +
         words * round_up(std::min(weight.shape[0], kBlockColumns), 64);
}

template <template <int> class Strip>
void multiply(const FerruleContext& context, const FerruleCall& call) {
  const FerruleTensor& weight = call.inputs[1];
  const Range all_rows = {0, call.inputs[0].shape[0]};
  const Range all_columns = {0, weight.shape[0]};
  const Range all_words = {0, divide_up(weight.shape[1], kWordBits)};

  // Fewer products of words than this take no longer than waking a thread.
  constexpr int64_t kWorkPerThread = int64_t{32} * 1024;
  const int64_t work = all_rows.count * all_columns.count * all_words.count;
  const int64_t threads = std::clamp<int64_t>(work / kWorkPerThread, 1, thread_count(context));
  const int64_t parts = round_up(divide_up(all_columns.count, kBlockColumns), threads);
  const int64_t task_columns = round_up(divide_up(all_columns.count, parts), kPanelColumns);
  const int64_t column_tasks = divide_up(all_columns.count, task_columns);
  const int64_t task_rows =
      round_up(divide_up(all_rows.count, divide_up(threads, column_tasks)), kStripRows);

  const auto run_task = [&](int64_t task, uint32_t worker) {
    float* scratch = static_cast<float*>(call.workspace) + worker * scratch_floats<Strip>(weight);
    float* panels = scratch + Strip<kStripRows>::kScratchFloats;
    const Range rows = all_rows.from(task / column_tasks * task_rows, task_rows);
    const Range columns = all_columns.from(task % column_tasks * task_columns, task_columns);
    for (int64_t first = 0; first < all_words.count; first += Strip<1>::kBlockWords) {
      const Range words = all_words.from(first, Strip<1>::kBlockWords);
      transpose_weight(context, weight, columns, words, panels);
      const Block block = {columns, words, words.end() == all_words.count,
                           reinterpret_cast<const uint32_t*>(panels)};
      int64_t row = rows.begin;
      for (; row + kStripRows <= rows.end(); row += kStripRows) {
        multiply_strip<Strip, kStripRows>(call, block, row, scratch);
      }
      for (; row < rows.end(); ++row) multiply_strip<Strip, 1>(call, block, row, scratch);
    }
  };
  parallel_for(context, divide_up(all_rows.count, task_rows) * column_tasks, run_task);
}

void write_bias(const FerruleCall& call) {
  const FerruleTensor& y = call.outputs[0];
  for (int64_t i = 0; i < ferrule_element_count(&y); ++i) {
    data_of<float>(y)[i] =
        call.input_count > 2 ? data_of<float>(call.inputs[2])[i % y.shape[1]] : 0;
  }
}

bool supports_bit_linear(const FerruleContext& context, const FerruleCall& call,
                         uint64_t& workspace_bytes) {
  const FerruleTensor& x = call.inputs[0];
  const FerruleTensor& weight = call.inputs[1];
  const bool is_bits = x.dtype == FERRULE_BITS;
  if (weight.layout != 0 || (!is_bits && x.shape[1] > 1 && x.strides[1] != 1)) return false;
  const int64_t floats =
      is_bits ? scratch_floats<BitStrip>(weight) : scratch_floats<FloatStrip>(weight);
  workspace_bytes = static_cast<uint64_t>(floats * thread_count(context)) * sizeof(float);
  return true;
}

FerruleStatus run_bit_linear(const FerruleContext& context, const FerruleCall& call) {
  if (ferrule_element_count(call.inputs) == 0 || ferrule_element_count(call.outputs) == 0) {
    write_bias(call);
  } else if (call.inputs[0].dtype == FERRULE_BITS) {
    multiply<BitStrip>(context, call);
  } else {
    multiply<FloatStrip>(context, call);
  }
  return FERRULE_OK;
}

const Kernel* bit_linear_kernel() {
  static constexpr Kernel kKernel = {supports_bit_linear, run_bit_linear};
  return &kKernel;
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::highway {
namespace {

HWY_EXPORT(bit_linear_kernel);

// products.cpp owns the slot. This only tells the plugin of the further target.
const Family kFamily(HWY_TARGETS, [](KernelTable& /*kernels*/, int64_t /*allowed_targets*/) {});

}  // namespace

const Kernel& bit_linear(const FerruleContext& context) {
  return *HWY_DISPATCH_TABLE(bit_linear_kernel)[dispatch_index<HWY_TARGETS>(context)]();
}

}  // namespace ferrule::highway
#endif
