// binary_adam_step. A few vectors of the gradient are summed in registers, from the rows of x whose
// dy is not 0, and used at once. Behind a relu and a straight-through estimator, those are few.
#include <bit>
#include <span>

#include "family.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "binary_adam.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "adam-inl.hpp"

#undef FERRULE_UNROLLED
#define FERRULE_UNROLLED _Pragma("GCC unroll 8")

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {
namespace {

enum Operand : uint8_t { kLatent, kMoments, kSigns, kMagnitudes, kDy, kX, kOffset, kStep };

constexpr int64_t kWordBits = 64;
constexpr int kChunkVectors = std::min<int>(8, kWordBits / kWideLanes);
constexpr int64_t kChunkWeights = kChunkVectors * kWideLanes;
constexpr int64_t kLineFloats = 16;
constexpr int64_t kPrefetchFloats = 256;

/// A row of x, and its share in one row of the gradient.
struct Term {
  const void* row;
  float factor;
};

// Each of these adds a term to kCount vectors of the gradient, from `at` on.

struct FloatRows {
  template <int kCount, class At>
  static HWY_INLINE void add(const Term& term, At at, Floats (&sums)[kCount]) {
    const float* row = static_cast<const float*>(term.row) + at.index;
    FERRULE_UNROLLED for (int part = 0; part < kCount; ++part) {
      sums[part] =
          hn::MulAdd(splat(term.factor), At{part * kWideLanes, at.count}.load(row), sums[part]);
    }
  }
};

struct BitRows {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  static HWY_INLINE Floats add_where_set(const uint8_t* bytes, size_t vector, float factor,
                                         Floats sum) {
    return hn::IfThenElse(hn::LoadMaskBits(FloatTag(), bytes + 2 * vector), sum + splat(factor),
                          sum);
  }
#else
  /// Every vector of zeros and ones.
  alignas(64) static constexpr auto kVectors = [] {
    std::array<float, kWideLanes << kWideLanes> lanes{};
    for (size_t i = 0; i < lanes.size(); ++i) {
      lanes[i] = static_cast<float>(i / kWideLanes >> i % kWideLanes & 1);
    }
    return lanes;
  }();

  static HWY_INLINE Floats add_where_set(const uint8_t* bytes, size_t vector, float factor,
                                         Floats sum) {
    const size_t first = vector * kWideLanes;
    const size_t bits = (size_t{bytes[first / 8]} >> first % 8) % (size_t{1} << kWideLanes);
    return hn::MulAdd(splat(factor), hn::Load(FloatTag(), &kVectors[bits * kWideLanes]), sum);
  }
#endif

  template <int kCount, class At>
  static HWY_INLINE void add(const Term& term, At at, Floats (&sums)[kCount]) {
    const auto* bytes = static_cast<const uint8_t*>(term.row);
    if constexpr (kCount == 1) {
      sums[0] =
          add_where_set(bytes, static_cast<size_t>(at.index) / kWideLanes, term.factor, sums[0]);
    } else {
      bytes += at.index >> 3;
      FERRULE_UNROLLED for (int part = 0; part < kCount; ++part) {
        sums[part] = add_where_set(bytes, part, term.factor, sums[part]);
      }
    }
  }
};

using Whole = Access<FloatTag, false>;

/// The step of one row of weights.
template <class Rows>
class RowStep {
 public:
  HWY_INLINE RowStep(const FerruleCall& call, const AdamFactors& factors, int64_t unit, Term* terms)
      : factors_(factors),
        weights_(data_of<float>(call.outputs[kLatent]) + unit * call.outputs[kLatent].strides[0]),
        means_(data_of<float>(call.outputs[kMoments]) + unit * call.outputs[kMoments].strides[1]),
        squares_(means_ + call.outputs[kMoments].strides[0]),
        signs_(data_of<uint64_t>(call.outputs[kSigns]) + unit * call.outputs[kSigns].strides[0]),
        offsets_(data_of<float>(call.inputs[kOffset])) {
    const FerruleTensor& dy = call.inputs[kDy];
    const FerruleTensor& x = call.inputs[kX];
    const int64_t row_bytes = x.strides[0] * ferrule_block_bytes(x.dtype);
    const int64_t dy_stride = dy.strides[0];
    const float* factor = data_of<float>(dy) + unit * dy.strides[1];
    const char* row = data_of<char>(x);
    Term* end = terms;
    for (int64_t left = dy.shape[0]; left > 0; --left, factor += dy_stride, row += row_bytes) {
      const float value = *factor;
      *end = {row, value};
      end += (std::bit_cast<uint32_t>(value) << 1) != 0 ? 1 : 0;
    }
    terms_ = {terms, end};
    // In the order of the gradient's own sums, so that an input of 1 cancels an offset of 1.
    for (const Term& term : terms_) factor_sum_ += term.factor;
  }

  /// Returns the sum of the magnitudes.
  HWY_INLINE float run(int64_t count) {
    std::fill_n(signs_, divide_up(count, kWordBits), 0);
    const int64_t chunked = count / kChunkWeights * kChunkWeights;
    HWY_ALIGN float directions[kChunkWeights];
    // The divider works on one chunk while the other units sum the next one's gradient.
    for (int64_t index = 0; index <= chunked; index += kChunkWeights) {
      const Whole previous{index - kChunkWeights, kWideLanes};
      if (index > 0) find_directions<kChunkVectors>(previous, directions);
      if (index < chunked) move_moments<kChunkVectors>(Whole{index, kWideLanes});
      if (index > 0) move_weights<kChunkVectors>(previous, directions);
    }
    for_each_vector(count - chunked, [&](auto at) FERRULE_SIMD_LAMBDA {
      at.index += chunked;
      move_moments<1>(at);
      find_directions<1>(at, directions);
      move_weights<1>(at, directions);
    });
    return hn::GetLane(hn::SumOfLanes(FloatTag(), magnitudes_));
  }

 private:
  template <int kCount, class At>
  HWY_INLINE void move_moments(At at) const {
    float* weights = weights_ + at.index;
    float* means = means_ + at.index;
    float* squares = squares_ + at.index;
    FERRULE_UNROLLED for (int64_t line = 0; line < kCount * kWideLanes; line += kLineFloats) {
      __builtin_prefetch(weights + line + kPrefetchFloats, 1);
      __builtin_prefetch(means + line + kPrefetchFloats, 1);
      __builtin_prefetch(squares + line + kPrefetchFloats, 1);
    }
    Floats sums[kCount];
    FERRULE_UNROLLED for (Floats& sum : sums) sum = splat(0.0F);
    for (const Term& term : terms_) Rows::add(term, at, sums);
    FERRULE_UNROLLED for (int part = 0; part < kCount; ++part) {
      const At here{part * kWideLanes, at.count};
      sums[part] = hn::NegMulAdd(splat(factor_sum_), here.load(offsets_ + at.index), sums[part]);
    }
    if (HWY_UNLIKELY(factors_.decoupled || factors_.decay != 0)) {
      FERRULE_UNROLLED for (int part = 0; part < kCount; ++part) {
        const At here{part * kWideLanes, at.count};
        Floats weight = here.load(weights);
        factors_.apply_decay(sums[part], weight);
        here.store(weight, weights);
      }
    }
    FERRULE_UNROLLED for (int part = 0; part < kCount; ++part) {
      const At here{part * kWideLanes, at.count};
      here.store(factors_.next_mean(here.load(means), sums[part]), means);
      here.store(factors_.next_square(here.load(squares), sums[part]), squares);
    }
  }

  template <int kCount, class At>
  HWY_INLINE void find_directions(At at, float* directions) const {
    Floats roots[kCount];
    FERRULE_UNROLLED for (int part = 0; part < kCount; ++part) {
      roots[part] = hn::Sqrt(At{part * kWideLanes, at.count}.load(squares_ + at.index));
    }
    FERRULE_UNROLLED for (int part = 0; part < kCount; ++part) {
      const Floats mean = At{part * kWideLanes, at.count}.load(means_ + at.index);
      hn::Store(factors_.direction(mean, roots[part]), FloatTag(), directions + part * kWideLanes);
    }
  }

  template <int kCount, bool kIsTail>
  HWY_INLINE void move_weights(Access<FloatTag, kIsTail> at, const float* directions) {
    float* weights = weights_ + at.index;
    uint64_t signs = 0;
    FERRULE_UNROLLED for (int part = 0; part < kCount; ++part) {
      const decltype(at) here{part * kWideLanes, at.count};
      Floats weight =
          factors_.next_weight(here.load(weights), hn::Load(FloatTag(), directions + here.index));
      // The bounds come first, since x86 then keeps a NaN.
      weight = hn::Min(splat(1.0F), hn::Max(splat(-1.0F), weight));
      here.store(weight, weights);
      if constexpr (kIsTail) weight = hn::IfThenElseZero(hn::FirstN(FloatTag(), at.count), weight);
      magnitudes_ = magnitudes_ + hn::Abs(weight);
      signs |= bits_of(hn::Gt(weight, splat(0.0F))) << here.index;
    }
    const auto first = static_cast<uint64_t>(at.index);
    signs_[first / kWordBits] |= signs << first % kWordBits;
  }

  static HWY_INLINE uint64_t bits_of(hn::Mask<FloatTag> mask) {
    uint8_t bytes[8] = {};
    hn::StoreMaskBits(FloatTag(), mask, bytes);
    return bytes[0] | (kWideLanes > 8 ? bytes[1] << 8 : 0);
  }

  Floats magnitudes_ = splat(0.0F);
  AdamFactors factors_;
  float* weights_;
  float* means_;
  float* squares_;
  uint64_t* signs_;
  const float* offsets_;
  std::span<const Term> terms_;
  float factor_sum_ = 0;
};

template <class Rows>
void step_rows(const FerruleCall& call, const AdamFactors& factors, int64_t begin, int64_t end,
               Term* terms) {
  const FerruleTensor& magnitudes = call.outputs[kMagnitudes];
  for (int64_t unit = begin; unit < end; ++unit) {
    data_of<float>(magnitudes)[unit * magnitudes.strides[0]] =
        RowStep<Rows>(call, factors, unit, terms).run(call.inputs[kLatent].shape[1]);
  }
}

/// Threads keep to their own cache lines.
int64_t terms_per_thread(const FerruleCall& call) { return round_up(call.inputs[kDy].shape[0], 8); }

bool supports_binary_adam(const FerruleContext& context, const FerruleCall& call,
                          uint64_t& workspace_bytes) {
  for (const Operand operand : {kLatent, kMoments, kSigns, kX, kOffset}) {
    const FerruleTensor& tensor = call.inputs[operand];
    const int last = tensor.rank - 1;
    if (tensor.layout != 0) return false;
    if (tensor.shape[last] > 1 && tensor.strides[last] != 1) return false;
  }
  workspace_bytes = thread_count(context) * terms_per_thread(call) * sizeof(Term);
  return true;
}

FerruleStatus run_binary_adam(const FerruleContext& context, const FerruleCall& call) {
  const int32_t step = *data_of<const int32_t>(call.inputs[kStep]);
  if (step < 1) return refuse_step_count(call, step);
  const AdamFactors factors(attrs_of<FerruleAdamAttrs>(call), step);
  const int64_t units = call.inputs[kLatent].shape[0];
  if (units == 0) return FERRULE_OK;
  const auto step_range =
      call.inputs[kX].dtype == FERRULE_BITS ? step_rows<BitRows> : step_rows<FloatRows>;
  const int64_t grain = divide_up(kCostlyGrain, call.inputs[kLatent].shape[1] + 1);
  const int64_t length = range_length(context, units, grain);
  parallel_for(context, divide_up(units, length), [&](int64_t task, uint32_t worker) {
    step_range(call, factors, task * length, std::min(units, (task + 1) * length),
               static_cast<Term*>(call.workspace) + worker * terms_per_thread(call));
  });
  return FERRULE_OK;
}

void install(KernelTable& kernels) {
  kernels[FERRULE_OP_BINARY_ADAM_STEP] = {supports_binary_adam, run_binary_adam};
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
FERRULE_HIGHWAY_FAMILY(install)
#endif
