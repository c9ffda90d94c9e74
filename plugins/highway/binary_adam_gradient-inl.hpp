// The gradient dy^T * x of binary_adam_step, for a few rows of weights and 64 columns at a time.
#if defined(FERRULE_HIGHWAY_BINARY_ADAM_GRADIENT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_HIGHWAY_BINARY_ADAM_GRADIENT_INL
#undef FERRULE_HIGHWAY_BINARY_ADAM_GRADIENT_INL
#else
#define FERRULE_HIGHWAY_BINARY_ADAM_GRADIENT_INL
#endif

#include <bit>
#include <span>

#include "gemm.hpp"
#include "gemm_registers-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::binary_adam {

/// The columns of a block: one word of signs.
inline constexpr int64_t kColumns = 64;
inline constexpr int64_t kUnits = kWidth;
inline constexpr int kRunVectors = std::min<int>(8, kColumns / kWidth);
inline constexpr int64_t kRunColumns = kRunVectors * kWidth;

using Block = float[kUnits][kColumns];

// Both classes have the same interface. `sum` fills a block, and calls `pace(unit)` once for each
// of kUnits rows, at even intervals. `dy_sum` adds in the order of the gradient's own sums, so that
// an input of 1 cancels an offset of 1 exactly: Adam would turn any remainder into a whole step.

/// For x in f32. Behind a relu and a straight-through estimator much of dy is 0, and is skipped.
class SparseSums {
 public:
  static int64_t shared_bytes(const FerruleTensor& /*x*/) { return 0; }
  static int64_t own_bytes(const FerruleTensor& x) {
    return kUnits * x.shape[0] * int64_t{sizeof(Term)};
  }
  static void prepare(const FerruleTensor& /*x*/, void* /*shared*/) {}

  HWY_INLINE SparseSums(const FerruleTensor& dy, const FerruleTensor& x, gemm::Range units,
                        const void* /*shared*/, void* own)
      : x_(data_of<float>(x)), columns_(x.shape[1]) {
    const int64_t dy_stride = dy.strides[0];
    const int64_t x_stride = x.strides[0];
    auto* end = static_cast<Term*>(own);
    for (int64_t unit = 0; unit < units.count; ++unit) {
      const float* factors = data_of<float>(dy) + (units.begin + unit) * dy.strides[1];
      Term* const begin = end;
      for (int64_t row = 0, rows = dy.shape[0]; row < rows; ++row) {
        const float factor = factors[row * dy_stride];
        *end = {row * x_stride, factor};
        end += (std::bit_cast<uint32_t>(factor) << 1) != 0 ? 1 : 0;
      }
      terms_[unit] = {begin, end};
    }
  }

  HWY_INLINE float dy_sum(int64_t unit) const {
    float total = 0;
    for (const Term& term : terms_[unit]) total += term.factor;
    return total;
  }

  template <class Pace>
  HWY_INLINE void sum(int64_t first, Block& block, const Pace& pace) const {
    const int64_t count = std::min(kColumns, columns_ - first);
    for (int64_t unit = 0; unit < kUnits; ++unit) {
      pace(unit);
      int64_t done = 0;
      for (; done + kRunColumns <= count; done += kRunColumns) {
        sum_run<kRunVectors>(terms_[unit], Access<FloatTag, false>{done}, first, block[unit]);
      }
      for_each_vector(done, count, [&](auto at) FERRULE_SIMD_LAMBDA {
        sum_run<1>(terms_[unit], at, first, block[unit]);
      });
    }
  }

 private:
  /// A row of x, and its share in one row of the gradient.
  struct Term {
    int64_t offset;
    float factor;
  };

  template <int kCount, class At>
  HWY_INLINE void sum_run(std::span<const Term> terms, At at, int64_t first, float* results) const {
    Floats sums[kCount];
    FERRULE_UNROLLED for (Floats& sum : sums) sum = splat(0.0F);
    for (const Term& term : terms) {
      const float* row = x_ + first + at.index + term.offset;
      FERRULE_UNROLLED for (int part = 0; part < kCount; ++part) {
        sums[part] =
            hn::MulAdd(splat(term.factor), At{part * kWidth, at.count}.load(row), sums[part]);
      }
    }
    FERRULE_UNROLLED for (int part = 0; part < kCount; ++part) {
      hn::Store(sums[part], kTag, results + at.index + part * kWidth);
    }
  }

  const float* x_;
  int64_t columns_;
  std::span<const Term> terms_[kUnits];
};

/// For x in bits, with a row of weights in each lane. A table holds the sums of dy over every
/// subset of a group of samples, and a column's bits in that group choose one.
class SubsetSums {
 public:
  static int64_t shared_bytes(const FerruleTensor& x) {
    return round_up(x.shape[1], kColumns) * group_count(x);
  }
  static int64_t own_bytes(const FerruleTensor& x) {
    return group_count(x) * kTableFloats * int64_t{sizeof(float)};
  }

  /// Writes the choices: [blocks, groups, kColumns].
  static void prepare(const FerruleTensor& x, void* shared) {
    const hn::ScalableTag<uint8_t> tag;
    constexpr int64_t kLanes = hn::MaxLanes(tag);
    const int64_t groups = group_count(x);
    const int64_t words = divide_up(x.shape[1], kColumns);
    const int64_t stride = x.strides[0];
    for (int64_t group = 0; group < groups && words > 0; ++group) {
      const int64_t rows = std::min(kGroupRows, x.shape[0] - group * kGroupRows);
      const uint64_t* bits = data_of<uint64_t>(x) + group * kGroupRows * stride;
      uint8_t* choices = static_cast<uint8_t*>(shared) + group * kColumns;
      for (int64_t word = 0; word < words; ++word, choices += groups * kColumns) {
        for (int64_t first = 0; first < kColumns; first += kLanes) {
          auto choice = hn::Zero(tag);
          for (int64_t row = rows; row-- > 0;) {
            const uint64_t mask = bits[row * stride + word] >> first;
            const auto is_set = hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&mask));
            choice = hn::Add(hn::Add(choice, choice),
                             hn::IfThenElseZero(is_set, hn::Set(tag, kWidth / kChoiceFloats)));
          }
          hn::Store(choice, tag, choices + first);
        }
      }
    }
  }

  HWY_INLINE SubsetSums(const FerruleTensor& dy, const FerruleTensor& x, gemm::Range units,
                        const void* shared, void* own)
      : choices_(static_cast<const uint8_t*>(shared)),
        tables_(static_cast<float*>(own)),
        groups_(group_count(x)) {
    Floats total = splat(0.0F);
    for (int64_t group = 0; group < groups_; ++group) {
      float* table = tables_ + group * kTableFloats;
      const int64_t rows = std::min(kGroupRows, dy.shape[0] - group * kGroupRows);
      hn::Store(splat(0.0F), kTag, table);
      for (int64_t row = 0; row < rows; ++row) {
        const Floats factors = load_units(dy, group * kGroupRows + row, units);
        const int64_t half = kWidth << row;
        for (int64_t at = 0; at < half; at += kWidth) {
          hn::Store(hn::Load(kTag, table + at) + factors, kTag, table + half + at);
        }
      }
      total = total + hn::Load(kTag, table + (kWidth << rows) - kWidth);
    }
    hn::StoreU(total, kTag, dy_sums_);
  }

  HWY_INLINE float dy_sum(int64_t unit) const { return dy_sums_[unit]; }

  template <class Pace>
  HWY_INLINE void sum(int64_t first, Block& block, const Pace& pace) const {
    constexpr int kChains = 8;
    constexpr int64_t kSteps = kColumns / kChains;
    for (int64_t step = 0; step < kSteps; ++step) {
      for (int64_t unit = step * kUnits / kSteps; unit < (step + 1) * kUnits / kSteps; ++unit) {
        pace(unit);
      }
      Floats sums[kChains / 4][4];
      FERRULE_UNROLLED for (int i = 0; i < kChains; ++i) sums[i / 4][i % 4] = splat(0.0F);
      const uint8_t* choices = choices_ + first * groups_ + step * kChains;
      const float* const end = tables_ + groups_ * kTableFloats;
      for (const float* table = tables_; table != end; table += kTableFloats, choices += kColumns) {
        FERRULE_UNROLLED for (int i = 0; i < kChains; ++i) {
          Floats& sum = sums[i / 4][i % 4];
          sum = sum + hn::Load(kTag, table + choices[i] * kChoiceFloats);
        }
      }
      FERRULE_UNROLLED for (int quad = 0; quad < kChains / 4; ++quad) {
        store_columns(sums[quad], block[0] + step * kChains + int64_t{4} * quad);
      }
    }
  }

 private:
  /// The tables of a hundred samples fit the first-level cache.
  static constexpr int64_t kGroupRows = kWidth > 8 ? 4 : 5;
  static constexpr int64_t kTableFloats = kWidth << kGroupRows;
  /// What a choice counts. An x86 address can scale by 8 bytes for free.
  static constexpr int64_t kChoiceFloats = std::min<int64_t>(kWidth, 2);

  static int64_t group_count(const FerruleTensor& x) { return divide_up(x.shape[0], kGroupRows); }

  static HWY_INLINE Floats load_units(const FerruleTensor& dy, int64_t row, gemm::Range units) {
    const int64_t stride = dy.strides[1];
    const float* from = data_of<float>(dy) + row * dy.strides[0] + units.begin * stride;
    if (stride == 1 && units.count == kUnits) return hn::LoadU(kTag, from);
    float lanes[kUnits] = {};
    for (int64_t unit = 0; unit < units.count; ++unit) lanes[unit] = from[unit * stride];
    return hn::LoadU(kTag, lanes);
  }

  static HWY_INLINE void store_columns(Floats (&columns)[4], float* to) {
#if HWY_TARGET == HWY_SCALAR
    for (const Floats column : columns) hn::Store(column, kTag, to++);
#else
    transpose_blocks(kTag, columns);
    FERRULE_UNROLLED for (int i = 0; i < 4; ++i) {
      store_quads(columns[i], kTag, to + i * kColumns, kColumns);
    }
#endif
  }

  const uint8_t* choices_;
  float* tables_;
  int64_t groups_;
  float dy_sums_[kUnits];
};

}  // namespace ferrule::highway::HWY_NAMESPACE::binary_adam
HWY_AFTER_NAMESPACE();

#endif
