// The inner loops of direct convolutions. Tables say where each result and each term lies, so one
// loop serves every window, stride and image size.
#include "conv/pixels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::direct {

/// A position of the result. These offsets, and a Term's, count floats.
struct Output {
  int32_t source;
  int32_t result;
};

/// One product in the sum of every output.
struct Term {
  int32_t source;  ///< From the output's.
  int32_t weight;
};

struct Sums {
  const Output* outputs;  ///< The last one is repeated up to a multiple of kOutputGroup.
  int64_t output_count;
  const Term* terms;
  int64_t term_count;
  const float* source;
  const float* weights;
  const float* biases;  ///< Null to add to the results, which only wide sums do.
  float* results;
  int64_t result_stride;  ///< From one vector of channels, or one narrow channel, to the next.
  int64_t weight_stride;  ///< From one narrow channel to the next.
  int64_t channels;
};

inline constexpr int kOutputGroup = 4;
inline constexpr int kNarrowChannels = 3;

/// Wide sums have a channel of the result in each lane.
template <int kRows, int kVectors>
HWY_INLINE void sum_wide_tile(const Sums& job, const Output* outputs) {
  const float* sources[kRows];
  Floats sums[kRows][kVectors];
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    sources[row] = job.source + outputs[row].source;
    FERRULE_UNROLLED for (Floats& sum : sums[row]) sum = hn::Zero(kTag);
  }
  const Term* const end = job.terms + job.term_count;
  _Pragma("GCC unroll 2") for (const Term* term = job.terms; term != end; ++term) {
    Floats weights[kVectors];
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      weights[part] = hn::Load(kTag, job.weights + term->weight + part * kLanes);
    }
    FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
      const Floats factor = splat(sources[row][term->source]);
      FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
        sums[row][part] = hn::MulAdd(factor, weights[part], sums[row][part]);
      }
    }
  }
  // Earlier sums come last, since one chain through all of a deep convolution gathers more
  // rounding.
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    const float* earlier = job.biases != nullptr ? job.biases : job.results + outputs[row].result;
    const int64_t stride = job.biases != nullptr ? kLanes : job.result_stride;
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      sums[row][part] = hn::Add(sums[row][part], hn::Load(kTag, earlier + part * stride));
    }
  }
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    float* results = job.results + outputs[row].result;
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      hn::Store(sums[row][part], kTag, results + part * job.result_stride);
    }
  }
}

template <int kVectors = kTileVectors>
HWY_NOINLINE void sum_wide(const Sums job) {
  if constexpr (kVectors > 1) {
    if (job.channels <= (kVectors - 1) * kLanes) return sum_wide<kVectors - 1>(job);
  }
  // A repeated output shares a tile with its original, so it is added to only once.
  const Output* outputs = job.outputs;
  int64_t rest = round_up(job.output_count, 2);
  for (; rest >= 6 && rest != 8; rest -= 6, outputs += 6) sum_wide_tile<6, kVectors>(job, outputs);
  for (; rest > 0; rest -= kOutputGroup, outputs += kOutputGroup) {
    sum_wide_tile<kOutputGroup, kVectors>(job, outputs);
  }
}

/// Narrow sums have a channel of the source in each lane, and add the lanes at the end.
template <int kChannels = kNarrowChannels>
HWY_NOINLINE void sum_narrow(const Sums job) {
  if constexpr (kChannels > 1) {
    if (job.channels < kChannels) return sum_narrow<kChannels - 1>(job);
  }
  for (const Output* outputs = job.outputs; outputs < job.outputs + job.output_count;
       outputs += kOutputGroup) {
    const float* sources[kOutputGroup];
    Floats sums[kOutputGroup][kChannels];
    FERRULE_UNROLLED for (int row = 0; row < kOutputGroup; ++row) {
      sources[row] = job.source + outputs[row].source;
      FERRULE_UNROLLED for (Floats& sum : sums[row]) sum = hn::Zero(kTag);
    }
    for (const Term* term = job.terms; term != job.terms + job.term_count; ++term) {
      Floats weights[kChannels];
      FERRULE_UNROLLED for (int i = 0; i < kChannels; ++i) {
        weights[i] = hn::Load(kTag, job.weights + i * job.weight_stride + term->weight);
      }
      FERRULE_UNROLLED for (int row = 0; row < kOutputGroup; ++row) {
        const Floats pixel = hn::Load(kTag, sources[row] + term->source);
        FERRULE_UNROLLED for (int i = 0; i < kChannels; ++i) {
          sums[row][i] = hn::MulAdd(pixel, weights[i], sums[row][i]);
        }
      }
    }
    FERRULE_UNROLLED for (int row = 0; row < kOutputGroup; ++row) {
      FERRULE_UNROLLED for (int i = 0; i < kChannels; ++i) {
        job.results[outputs[row].result + i * job.result_stride] =
            job.biases[i] + hn::GetLane(hn::SumOfLanes(kTag, sums[row][i]));
      }
    }
  }
}

}  // namespace ferrule::highway::HWY_NAMESPACE::direct
HWY_AFTER_NAMESPACE();
