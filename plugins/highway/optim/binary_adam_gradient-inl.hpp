// The gradient dy^T * x of binary_adam_step, for a few rows of weights and 64 columns at a time.
#include <bit>
#include <span>

#include "simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::binary_adam {

/// The columns of a block: one word of signs.
inline constexpr int64_t kColumns = 64;
/// The rows of a block: one cache line of dy.
inline constexpr int64_t kUnits = kLineFloats;

/// The columns that are summed before any is used, and the pitch of their rows.
inline constexpr int64_t kSpan = 16 * kColumns;
inline constexpr int64_t kPitch = kSpan + kLineFloats;

// Both classes have the same interface. `sum` writes a block, and the gradient is that less
// offset_factor * x_offset. An input that equals its offset must give exactly 0: Adam would turn
// any remainder into a whole step.

/// For x in f32. Behind a relu and a straight-through estimator much of dy is 0, and is skipped.
class SparseSums {
 public:
  static int64_t shared_bytes(const FerruleTensor& x) {
    return x.shape[0] * round_up(x.shape[1], kColumns) * kWideBytes;
  }
  static int64_t own_bytes(const FerruleTensor& x) {
    return kUnits * x.shape[0] * int64_t{sizeof(Term)};
  }

  /// Writes x less its offsets: [blocks, samples, kColumns].
  static void prepare(const FerruleTensor& x, const float* offsets, void* shared) {
    auto* centered = static_cast<float*>(shared);
    for (int64_t first = 0; first < x.shape[1]; first += kColumns) {
      const int64_t count = std::min(kColumns, x.shape[1] - first);
      for (int64_t row = 0; row < x.shape[0]; ++row, centered += kColumns) {
        const float* values = data_of<float>(x) + row * x.strides[0] + first;
        for_each_vector(count, [&](auto at) FERRULE_SIMD_LAMBDA {
          at.store(at.load(values) - at.load(offsets + first), centered);
        });
        std::fill(centered + count, centered + kColumns, 0.0F);
      }
    }
  }

  HWY_INLINE SparseSums(const FerruleTensor& dy, const FerruleTensor& x, Range units,
                        const void* shared, void* own)
      : centered_(static_cast<const float*>(shared)), samples_(x.shape[0]) {
    const int64_t stride = dy.strides[0];
    auto* end = static_cast<Term*>(own);
    for (int64_t unit = 0; unit < units.count; ++unit) {
      const float* factors = data_of<float>(dy) + (units.begin + unit) * dy.strides[1];
      Term* const begin = end;
      for (int64_t row = 0, rows = samples_; row < rows; ++row) {
        const float factor = factors[row * stride];
        *end = {row * kColumns, factor};
        end += (std::bit_cast<uint32_t>(factor) << 1) != 0 ? 1 : 0;
      }
      terms_[unit] = {begin, end};
    }
  }

  static HWY_INLINE float offset_factor(int64_t /*unit*/) { return 0; }

  HWY_INLINE void sum(int64_t first, float* block) const {
    for (int64_t unit = 0; unit < kUnits; ++unit) {
      for (int64_t done = 0; done < kColumns; done += kRunVectors * kLanes) {
        sum_run(terms_[unit], centered_ + first * samples_ + done, block + unit * kPitch + done);
      }
    }
  }

 private:
  static constexpr int kRunVectors = std::min<int>(8, kColumns / kLanes);

  /// A sample, and its share in one row of the gradient.
  struct Term {
    int64_t offset;
    float factor;
  };

  static HWY_INLINE void sum_run(std::span<const Term> terms, const float* x, float* results) {
    Floats sums[kRunVectors];
    FERRULE_UNROLLED for (Floats& sum : sums) sum = splat(0.0F);
    for (const Term& term : terms) {
      FERRULE_UNROLLED for (int part = 0; part < kRunVectors; ++part) {
        const Floats values = hn::Load(kTag, x + term.offset + part * kLanes);
        sums[part] = hn::MulAdd(splat(term.factor), values, sums[part]);
      }
    }
    FERRULE_UNROLLED for (int part = 0; part < kRunVectors; ++part) {
      hn::Store(sums[part], kTag, results + part * kLanes);
    }
  }

  const float* centered_;
  int64_t samples_;
  std::span<const Term> terms_[kUnits];
};

/// For x in bits, with a row of weights in each lane. A table holds the sums of dy over every
/// subset of a group of samples, and a column's bits in that group choose one.
class SubsetSums {
 public:
  static int64_t shared_bytes(const FerruleTensor& x) {
    return round_up(x.shape[1], kColumns) * group_count(x) * int64_t{sizeof(Choice)};
  }
  static int64_t own_bytes(const FerruleTensor& x) {
    return group_count(x) * kTableFloats * int64_t{sizeof(float)};
  }

  /// Writes the choices: [blocks, groups, kColumns].
  static void prepare(const FerruleTensor& x, const float* /*offsets*/, void* shared) {
    const int64_t groups = group_count(x);
    const int64_t words = divide_up(x.shape[1], kColumns);
    const int64_t stride = x.strides[0];
    for (int64_t group = 0; group < groups && words > 0; ++group) {
      const int64_t rows = std::min(kGroupRows, x.shape[0] - group * kGroupRows);
      const uint64_t* bits = data_of<uint64_t>(x) + group * kGroupRows * stride;
      for (int64_t word = 0; word < words; ++word) {
        choose(bits + word, stride, rows,
               static_cast<Choice*>(shared) + (word * groups + group) * kColumns);
      }
    }
  }

  HWY_INLINE SubsetSums(const FerruleTensor& dy, const FerruleTensor& x, Range units,
                        const void* shared, void* own)
      : choices_(static_cast<const Choice*>(shared)),
        tables_(static_cast<float*>(own)),
        groups_(group_count(x)) {
    for (int64_t group = 0; group < groups_; ++group) {
      float* table = tables_ + group * kTableFloats;
      const int64_t rows = std::min(kGroupRows, dy.shape[0] - group * kGroupRows);
      std::fill_n(table, kUnits, 0.0F);
      for (int64_t row = 0; row < rows; ++row) {
        double_table(dy, group * kGroupRows + row, units, table, kUnits << row);
      }
      const float* all = table + (kUnits << rows) - kUnits;
      for (int64_t unit = 0; unit < kUnits; ++unit) dy_sums_[unit] += all[unit];
    }
  }

  /// The sum of dy, in the order in which a column of ones adds it.
  HWY_INLINE float offset_factor(int64_t unit) const { return dy_sums_[unit]; }

  HWY_INLINE void sum(int64_t first, float* block) const {
    constexpr int kStepColumns = kVectors == 1 ? 8 : 4;
    for (int64_t step = 0; step < kColumns / kStepColumns; ++step) {
      Floats sums[kVectors][kStepColumns / 4][4];
      const auto for_each_sum = [&](const auto& visit) FERRULE_SIMD_LAMBDA {
        FERRULE_UNROLLED for (int column = 0; column < kStepColumns; ++column) {
          FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
            visit(sums[part][column / 4][column % 4], column, part * kLanes);
          }
        }
      };
      for_each_sum([](Floats& sum, int, int64_t) FERRULE_SIMD_LAMBDA { sum = splat(0.0F); });
      const Choice* choices = choices_ + first * groups_ + step * kStepColumns;
      const float* const end = tables_ + groups_ * kTableFloats;
      for (const float* table = tables_; table != end; table += kTableFloats, choices += kColumns) {
        for_each_sum([&](Floats& sum, int column, int64_t lane) FERRULE_SIMD_LAMBDA {
          sum = sum + hn::Load(kTag, table + choices[column] * kChoiceFloats + lane);
        });
      }
      FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
        FERRULE_UNROLLED for (int64_t quad = 0; quad < kStepColumns / 4; ++quad) {
          store_columns(sums[part][quad],
                        block + part * kLanes * kPitch + step * kStepColumns + 4 * quad);
        }
      }
    }
  }

 private:
  /// Where an entry starts in its table. An x86 address can scale it by 8 bytes for free.
  using Choice = uint16_t;
  static constexpr int64_t kChoiceFloats = 2;

  /// Larger tables save additions, and take as much longer to make.
  static constexpr int64_t kGroupRows = 6;
  static constexpr int64_t kTableFloats = kUnits << kGroupRows;
  static constexpr int kVectors = kUnits / kLanes;

  static int64_t group_count(const FerruleTensor& x) { return divide_up(x.shape[0], kGroupRows); }

  static HWY_INLINE void choose(const uint64_t* words, int64_t stride, int64_t rows,
                                Choice* choices) {
    const hn::ScalableTag<uint8_t> tag;
    HWY_ALIGN uint8_t subsets[kColumns];
    for (size_t first = 0; first < kColumns; first += hn::MaxLanes(tag)) {
      auto subset = hn::Zero(tag);
      for (int64_t row = rows; row-- > 0;) {
        const uint64_t mask = words[row * stride] >> first;
        const auto is_set = hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&mask));
        subset = hn::Sub(hn::Add(subset, subset), hn::VecFromMask(tag, is_set));
      }
      hn::Store(subset, tag, subsets + first);
    }
    const hn::ScalableTag<Choice> wide;
    static_assert(kUnits / kChoiceFloats == 1 << 3);
    for (size_t first = 0; first < kColumns; first += hn::MaxLanes(wide)) {
      const auto subset = hn::Load(hn::Rebind<uint8_t, decltype(wide)>(), subsets + first);
      hn::Store(hn::ShiftLeft<3>(hn::PromoteTo(wide, subset)), wide, choices + first);
    }
  }

  /// Appends the first `floats` of a table again, with one more sample's dy added.
  static HWY_INLINE void double_table(const FerruleTensor& dy, int64_t sample, Range units,
                                      float* table, int64_t floats) {
    const int64_t stride = dy.strides[1];
    const float* from = data_of<float>(dy) + sample * dy.strides[0] + units.begin * stride;
    __builtin_prefetch(from + kUnits);  // For the next block.
    float gathered[kUnits];
    if (stride != 1 || units.count != kUnits) {
      for (int64_t i = 0; i < kUnits; ++i) gathered[i] = i < units.count ? from[i * stride] : 0;
      from = gathered;
    }
    Floats terms[kVectors];
    FERRULE_UNROLLED for (int i = 0; i < kVectors; ++i) terms[i] =
        hn::LoadU(kTag, from + i * kLanes);
    for (float* entry = table; entry != table + floats; entry += kUnits) {
      FERRULE_UNROLLED for (int i = 0; i < kVectors; ++i) {
        hn::Store(hn::Load(kTag, entry + i * kLanes) + terms[i], kTag, entry + floats + i * kLanes);
      }
    }
  }

  static HWY_INLINE void store_columns(Floats (&columns)[4], float* to) {
#if HWY_TARGET == HWY_SCALAR
    for (const Floats column : columns) hn::Store(column, kTag, to++);
#else
    transpose_blocks(kTag, columns);
    FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
      store_quads(columns[i], kTag, to + i * kPitch, kPitch);
    }
#endif
  }

  const Choice* choices_;
  float* tables_;
  int64_t groups_;
  float dy_sums_[kUnits] = {};
};

}  // namespace ferrule::highway::HWY_NAMESPACE::binary_adam
HWY_AFTER_NAMESPACE();
