// binary_adam_step. A small block of the gradient is summed and used at once, so the weights and
// their moments pass through the caches a single time.
#include "family.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "binary_adam.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "adam-inl.hpp"
#include "binary_adam_gradient-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {
namespace binary_adam {
namespace {

enum Operand : uint8_t { kLatent, kMoments, kSigns, kMagnitudes, kDy, kX, kOffset, kStep };

/// One row of weights, on its way from the first column to the last.
struct Row {
  /// Moves `count` weights from `first` on, and renews their word of signs.
  HWY_INLINE void step(const AdamFactors factors, const float* sums, const float* offsets,
                       int64_t first, int64_t count) {
    float* const weight_run = weights + first;
    float* const mean_run = means + first;
    float* const square_run = squares + first;
    const Floats factor = splat(offset_factor);
    const bool decays = factors.decoupled || factors.decay != 0;
    Floats total = hn::LoadU(kTag, magnitudes);
    uint64_t word = 0;
    const auto move = [&]<bool kIsTail>(Access<FloatTag, kIsTail> at) FERRULE_SIMD_LAMBDA {
      Floats gradient = hn::NegMulAdd(factor, at.load(offsets + first), at.load(sums));
      Floats weight = at.load(weight_run);
      if (HWY_UNLIKELY(decays)) factors.apply_decay(gradient, weight);
      const Floats mean = factors.next_mean(at.load(mean_run), gradient);
      const Floats square = factors.next_square(at.load(square_run), gradient);
      at.store(mean, mean_run);
      at.store(square, square_run);
      weight = factors.next_weight(weight, factors.direction(mean, hn::Sqrt(square)));
      // The bounds come first, since x86 then keeps a NaN.
      weight = hn::Min(splat(1.0F), hn::Max(splat(-1.0F), weight));
      at.store(weight, weight_run);
      if constexpr (kIsTail) weight = hn::IfThenElseZero(hn::FirstN(kTag, at.count), weight);
      total = total + hn::Abs(weight);
      word |= bits_of(hn::Gt(weight, splat(0.0F))) << at.index;
    };
    if (count == kColumns && !decays) {
      _Pragma("GCC unroll 8") for (int64_t index = 0; index < kColumns; index += kWidth) {
        move(Access<FloatTag, false>{index});
      }
    } else {
      for_each_vector(count, move);
    }
    signs[first / kColumns] = word;
    hn::StoreU(total, kTag, magnitudes);
  }

  static HWY_INLINE uint64_t bits_of(hn::Mask<FloatTag> mask) {
    uint8_t bytes[8] = {};
    hn::StoreMaskBits(kTag, mask, bytes);
    return bytes[0] | (kWidth > 8 ? bytes[1] << 8 : 0);
  }

  float* weights;
  float* means;
  float* squares;
  uint64_t* signs;
  float offset_factor;
  float magnitudes[kWidth];
};

/// Fetches a later block of a row into the second-level cache.
struct Lookahead {
  static constexpr int64_t kAhead = 2 * kColumns;

  HWY_INLINE void fetch(const float* row, int64_t stride) const {
    // Past the end of a row, the next one to be used is kUnits further down.
    const int64_t offset = wraps ? kUnits * stride + column : column;
    FERRULE_UNROLLED for (int64_t line = 0; line < kColumns; line += kLineFloats) {
      const uintptr_t address = reinterpret_cast<uintptr_t>(row) + (offset + line) * kWideBytes;
      __builtin_prefetch(std::bit_cast<const char*>(address), 0, 2);
    }
  }

  int64_t column;
  bool wraps;
};

template <class Sums>
void step_units(const FerruleCall& call, const AdamFactors& factors, gemm::Range units, void* own) {
  const FerruleTensor& latent = call.outputs[kLatent];
  const FerruleTensor& moments = call.outputs[kMoments];
  const FerruleTensor& signs = call.outputs[kSigns];
  const Sums sums(call.inputs[kDy], call.inputs[kX], units, call.workspace, own);
  Row rows[kUnits];
  for (int64_t i = 0; i < kUnits; ++i) {
    const int64_t unit = units.begin + std::min(i, units.count - 1);
    float* means = data_of<float>(moments) + unit * moments.strides[1];
    rows[i] = {data_of<float>(latent) + unit * latent.strides[0], means, means + moments.strides[0],
               data_of<uint64_t>(signs) + unit * signs.strides[0], sums.offset_factor(i)};
  }

  const float* offsets = data_of<float>(call.inputs[kOffset]);
  const int64_t columns = latent.shape[1];
  const int64_t padded = round_up(columns, kColumns);
  for (int64_t first = 0; first < columns; first += kColumns) {
    const int64_t ahead = first + std::min(Lookahead::kAhead, padded);
    const Lookahead next{ahead < padded ? ahead : ahead - padded, ahead >= padded};
    // Memory works during both halves.
    HWY_ALIGN Block block;
    sums.sum(first, block, [&](int64_t i) FERRULE_SIMD_LAMBDA {
      next.fetch(rows[i].means, moments.strides[1]);
      next.fetch(rows[i].squares, moments.strides[1]);
    });
    for (int64_t i = 0; i < units.count; ++i) {
      next.fetch(rows[i].weights, latent.strides[0]);
      rows[i].step(factors, block[i], offsets, first, std::min(kColumns, columns - first));
    }
  }

  const FerruleTensor& magnitudes = call.outputs[kMagnitudes];
  for (int64_t i = 0; i < units.count; ++i) {
    data_of<float>(magnitudes)[(units.begin + i) * magnitudes.strides[0]] =
        hn::GetLane(hn::SumOfLanes(kTag, hn::LoadU(kTag, rows[i].magnitudes)));
  }
}

/// Where a thread's part of the workspace starts, after the part that all share.
template <class Sums>
int64_t own_start(const FerruleTensor& x, int64_t worker) {
  return round_up(Sums::shared_bytes(x), FERRULE_WORKSPACE_ALIGNMENT) +
         worker * round_up(Sums::own_bytes(x), FERRULE_WORKSPACE_ALIGNMENT);
}

template <class Sums>
void step_all(const FerruleContext& context, const FerruleCall& call, const AdamFactors& factors) {
  const FerruleTensor& x = call.inputs[kX];
  const gemm::Range all{0, call.inputs[kLatent].shape[0]};
  if (all.count == 0) return;
  Sums::prepare(x, data_of<float>(call.inputs[kOffset]), call.workspace);
  const int64_t grain = round_up(divide_up(kCostlyGrain, x.shape[1] + 1), kUnits);
  const int64_t length = range_length(context, all.count, grain);
  parallel_for(context, divide_up(all.count, length), [&](int64_t task, uint32_t worker) {
    const gemm::Range units = all.from(task * length, length);
    for (int64_t first = units.begin; first < units.end(); first += kUnits) {
      step_units<Sums>(call, factors, units.from(first, kUnits),
                       static_cast<char*>(call.workspace) + own_start<Sums>(x, worker));
    }
  });
}

bool supports(const FerruleContext& context, const FerruleCall& call, uint64_t& workspace_bytes) {
  for (const Operand operand : {kLatent, kMoments, kSigns, kX, kOffset}) {
    const FerruleTensor& tensor = call.inputs[operand];
    const int last = tensor.rank - 1;
    if (tensor.layout != 0) return false;
    if (tensor.shape[last] > 1 && tensor.strides[last] != 1) return false;
  }
  const FerruleTensor& x = call.inputs[kX];
  const auto start = x.dtype == FERRULE_BITS ? own_start<SubsetSums> : own_start<SparseSums>;
  workspace_bytes = start(x, thread_count(context));
  return true;
}

FerruleStatus run(const FerruleContext& context, const FerruleCall& call) {
  const int32_t step = *data_of<const int32_t>(call.inputs[kStep]);
  if (step < 1) return refuse_step_count(call, step);
  const AdamFactors factors(attrs_of<FerruleAdamAttrs>(call), step);
  if (call.inputs[kX].dtype == FERRULE_BITS) {
    step_all<SubsetSums>(context, call, factors);
  } else {
    step_all<SparseSums>(context, call, factors);
  }
  return FERRULE_OK;
}

}  // namespace
}  // namespace binary_adam

static void install(KernelTable& kernels) {
  kernels[FERRULE_OP_BINARY_ADAM_STEP] = {binary_adam::supports, binary_adam::run};
}

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
FERRULE_HIGHWAY_FAMILY(install)
#endif
