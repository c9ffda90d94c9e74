// binary_adam_step. A few rows of the gradient are summed and used at once, so the weights and
// their moments pass through the caches a single time, and in the order of memory.
#include "optim/adam-inl.hpp"
#include "optim/binary_adam_gradient-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::binary_adam {
namespace {

enum Operand : uint8_t { kLatent, kMoments, kSigns, kMagnitudes, kDy, kX, kOffset, kStep };

HWY_INLINE uint64_t bits_of(hn::Mask<FloatTag> mask) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(kTag, mask, bytes);
  return bytes[0] | (kLanes > 8 ? bytes[1] << 8 : 0);
}

/// Up to kSpan weights of one row.
struct Run {
  float* weights;
  float* means;
  float* squares;
  uint64_t* signs;
  const float* sums;
  const float* offsets;
  float offset_factor;
  int64_t count;
};

/// Moves the weights, renews their signs, and returns the sum of their magnitudes.
HWY_NOINLINE float step_run(const AdamFactors factors, const Run run) {
  const bool decays = factors.decoupled || factors.decay != 0;
  Floats total = splat(0.0F);
  for (int64_t first = 0; first < run.count; first += kColumns) {
    uint64_t word = 0;
    const auto move = [&]<bool kIsTail>(Access<FloatTag, kIsTail> at) FERRULE_SIMD_LAMBDA {
      Floats gradient = hn::NegMulAdd(splat(run.offset_factor), at.load(run.offsets + first),
                                      at.load(run.sums + first));
      Floats weight = at.load(run.weights + first);
      if (HWY_UNLIKELY(decays)) factors.apply_decay(gradient, weight);
      Floats mean = at.load(run.means + first);
      Floats square = at.load(run.squares + first);
      factors.step(gradient, weight, mean, square);
      at.store(mean, run.means + first);
      at.store(square, run.squares + first);
      // The bounds come first, since x86 then keeps a NaN.
      weight = hn::Min(splat(1.0F), hn::Max(splat(-1.0F), weight));
      at.store(weight, run.weights + first);
      if constexpr (kIsTail) weight = hn::IfThenElseZero(hn::FirstN(kTag, at.count), weight);
      total = total + hn::Abs(weight);
      word |= bits_of(hn::Gt(weight, splat(0.0F))) << at.index;
    };
    if (run.count - first >= kColumns && !decays) {
      _Pragma("GCC unroll 8") for (int64_t index = 0; index < kColumns; index += kLanes) {
        move(Access<FloatTag, false>{index});
      }
    } else {
      for_each_vector(std::min(kColumns, run.count - first), move);
    }
    run.signs[first / kColumns] = word;
  }
  return hn::GetLane(hn::SumOfLanes(kTag, total));
}

constexpr int64_t kSpanBytes = kUnits * kPitch * kWideBytes;

/// `own` has room for a span of the gradient, and then for what the sums need.
template <class Sums>
void step_units(const FerruleCall& call, const AdamFactors& factors, Range units, char* own) {
  const FerruleTensor& latent = call.outputs[kLatent];
  const FerruleTensor& moments = call.outputs[kMoments];
  const FerruleTensor& signs = call.outputs[kSigns];
  const Sums sums(call.inputs[kDy], call.inputs[kX], units, call.workspace, own + kSpanBytes);
  auto* span = reinterpret_cast<float*>(own);
  float totals[kUnits] = {};
  const Range all{0, latent.shape[1]};
  for (int64_t first = 0; first < all.count; first += kSpan) {
    const int64_t count = all.from(first, kSpan).count;
    for (int64_t done = 0; done < count; done += kColumns) sums.sum(first + done, span + done);
    for (int64_t i = 0; i < units.count; ++i) {
      const int64_t unit = units.begin + i;
      float* means = data_of<float>(moments) + unit * moments.strides[1] + first;
      const Run run{.weights = data_of<float>(latent) + unit * latent.strides[0] + first,
                    .means = means,
                    .squares = means + moments.strides[0],
                    .signs = data_of<uint64_t>(signs) + unit * signs.strides[0] + first / kColumns,
                    .sums = span + i * kPitch,
                    .offsets = data_of<float>(call.inputs[kOffset]) + first,
                    .offset_factor = sums.offset_factor(i),
                    .count = count};
      totals[i] += step_run(factors, run);
    }
  }

  const FerruleTensor& magnitudes = call.outputs[kMagnitudes];
  for (int64_t i = 0; i < units.count; ++i) {
    data_of<float>(magnitudes)[(units.begin + i) * magnitudes.strides[0]] = totals[i];
  }
}

/// Where a thread's part of the workspace starts, after the part that all share.
template <class Sums>
int64_t own_start(const FerruleTensor& x, int64_t worker) {
  return round_up(Sums::shared_bytes(x), FERRULE_WORKSPACE_ALIGNMENT) +
         worker * round_up(kSpanBytes + Sums::own_bytes(x), FERRULE_WORKSPACE_ALIGNMENT);
}

template <class Sums>
void step_all(const FerruleContext& context, const FerruleCall& call, const AdamFactors& factors) {
  const FerruleTensor& x = call.inputs[kX];
  const int64_t rows = call.inputs[kLatent].shape[0];
  if (rows == 0) return;
  Sums::prepare(x, data_of<float>(call.inputs[kOffset]), call.workspace);
  const int64_t grain = round_up(divide_up(kCostlyGrain, x.shape[1] + 1), kUnits);
  parallel_ranges(context, rows, grain, [&](int64_t begin, int64_t end, uint32_t worker) {
    const Range units{begin, end - begin};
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

void install(KernelTable& kernels) { kernels[FERRULE_OP_BINARY_ADAM_STEP] = {supports, run}; }

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::binary_adam
HWY_AFTER_NAMESPACE();
