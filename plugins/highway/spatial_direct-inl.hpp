// The inner loops of direct convolutions. Tables say where each result and each term lies, so one
// loop serves every window, stride and image size.
#if defined(FERRULE_HIGHWAY_SPATIAL_DIRECT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_HIGHWAY_SPATIAL_DIRECT_INL
#undef FERRULE_HIGHWAY_SPATIAL_DIRECT_INL
#else
#define FERRULE_HIGHWAY_SPATIAL_DIRECT_INL
#endif

#include "spatial_pixels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::direct {

/// A position of the result. These offsets, and a Term's, count floats.
struct Spot {
  int32_t source;
  int32_t result;
};

/// One product in the sum of every spot.
struct Term {
  int32_t source;  ///< From the spot's.
  int32_t weight;
};

struct Sums {
  const Spot* spots;  ///< The last one is repeated up to a multiple of kSpotGroup.
  int64_t spot_count;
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

inline constexpr int kSpotGroup = 4;
inline constexpr int kNarrowChannels = 3;

/// Wide sums have a channel of the result in each lane.
template <int kRows, int kVectors>
HWY_INLINE void sum_wide_tile(const Sums& job, const Spot* spots) {
  const float* sources[kRows];
  Floats sums[kRows][kVectors];
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    sources[row] = job.source + spots[row].source;
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      sums[row][part] = hn::Load(
          kTag, job.biases != nullptr ? job.biases + part * kWidth
                                      : job.results + spots[row].result + part * job.result_stride);
    }
  }
  const Term* const end = job.terms + job.term_count;
  _Pragma("GCC unroll 2") for (const Term* term = job.terms; term != end; ++term) {
    Floats weights[kVectors];
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      weights[part] = hn::Load(kTag, job.weights + term->weight + part * kWidth);
    }
    FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
      const Floats factor = splat(sources[row][term->source]);
      FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
        sums[row][part] = hn::MulAdd(factor, weights[part], sums[row][part]);
      }
    }
  }
  FERRULE_UNROLLED for (int row = 0; row < kRows; ++row) {
    float* results = job.results + spots[row].result;
    FERRULE_UNROLLED for (int part = 0; part < kVectors; ++part) {
      hn::Store(sums[row][part], kTag, results + part * job.result_stride);
    }
  }
}

template <int kVectors = kTileVectors>
HWY_NOINLINE void sum_wide(const Sums job) {
  if constexpr (kVectors > 1) {
    if (job.channels <= (kVectors - 1) * kWidth) return sum_wide<kVectors - 1>(job);
  }
  // A repeated spot shares a tile with its original, so it is added to only once.
  const Spot* spots = job.spots;
  int64_t rest = round_up(job.spot_count, 2);
  for (; rest >= 6 && rest != 8; rest -= 6, spots += 6) sum_wide_tile<6, kVectors>(job, spots);
  for (; rest > 0; rest -= kSpotGroup, spots += kSpotGroup) {
    sum_wide_tile<kSpotGroup, kVectors>(job, spots);
  }
}

/// Narrow sums have a channel of the source in each lane, and add the lanes at the end.
template <int kChannels = kNarrowChannels>
HWY_NOINLINE void sum_narrow(const Sums job) {
  if constexpr (kChannels > 1) {
    if (job.channels < kChannels) return sum_narrow<kChannels - 1>(job);
  }
  for (const Spot* spots = job.spots; spots < job.spots + job.spot_count; spots += kSpotGroup) {
    const float* sources[kSpotGroup];
    Floats sums[kSpotGroup][kChannels];
    FERRULE_UNROLLED for (int row = 0; row < kSpotGroup; ++row) {
      sources[row] = job.source + spots[row].source;
      FERRULE_UNROLLED for (Floats& sum : sums[row]) sum = hn::Zero(kTag);
    }
    for (const Term* term = job.terms; term != job.terms + job.term_count; ++term) {
      Floats weights[kChannels];
      FERRULE_UNROLLED for (int i = 0; i < kChannels; ++i) {
        weights[i] = hn::Load(kTag, job.weights + i * job.weight_stride + term->weight);
      }
      FERRULE_UNROLLED for (int row = 0; row < kSpotGroup; ++row) {
        const Floats pixel = hn::Load(kTag, sources[row] + term->source);
        FERRULE_UNROLLED for (int i = 0; i < kChannels; ++i) {
          sums[row][i] = hn::MulAdd(pixel, weights[i], sums[row][i]);
        }
      }
    }
    FERRULE_UNROLLED for (int row = 0; row < kSpotGroup; ++row) {
      FERRULE_UNROLLED for (int i = 0; i < kChannels; ++i) {
        job.results[spots[row].result + i * job.result_stride] =
            job.biases[i] + hn::GetLane(hn::SumOfLanes(kTag, sums[row][i]));
      }
    }
  }
}

}  // namespace ferrule::highway::HWY_NAMESPACE::direct
HWY_AFTER_NAMESPACE();

#endif
