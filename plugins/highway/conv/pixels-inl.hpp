// Moves parts of images between planes and pixels. A pixel is one vector, with a channel in each
// lane, so a kernel that works on pixels fills its vectors at any image size and stride.
#if defined(FERRULE_CONV_PIXELS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRULE_CONV_PIXELS_INL
#undef FERRULE_CONV_PIXELS_INL
#else
#define FERRULE_CONV_PIXELS_INL
#endif

#include "conv/algorithms.hpp"
#include "simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {

HWY_INLINE void clear_pixels(float* pixels, int64_t count, int64_t step = kLanes) {
  for (int64_t i = 0; i < count; ++i) {
    hn::Store(hn::Zero(kTag), kTag, pixels + i * step);
    asm("");  // Or the loop becomes a call of memset, mostly for a single pixel.
  }
}

/// The biases from one channel of y on, as far as there are `count`, or zeros.
HWY_INLINE Floats load_biases(const ConvJob& job, int64_t channel, int64_t count) {
  if (job.bias == nullptr) return hn::Zero(kTag);
  return count >= kLanes ? hn::LoadU(kTag, job.bias + channel)
                         : load_first(kTag, job.bias + channel, count);
}

/// Makes `count` pixels from rows that lie `stride` apart. Lanes from `channels` on are zero.
HWY_INLINE void gather_row(const float* from, int64_t stride, int64_t channels, int64_t count,
                           float* pixels, int64_t step = kLanes) {
#if HWY_TARGET != HWY_SCALAR
  if (channels >= kLanes && count >= 4) {
    const int64_t last = count - 4;  // The last four may overlap.
    for (int64_t i = 0; i < last; i += 4) {
      transpose_quad(kTag, from + i, stride, pixels + i * step, step);
    }
    return transpose_quad(kTag, from + last, stride, pixels + last * step, step);
  }
#endif
  clear_pixels(pixels, count, step);
  for (int64_t lane = 0; lane < std::min(channels, kLanes); ++lane) {
    for (int64_t i = 0; i < count; ++i) pixels[i * step + lane] = from[lane * stride + i];
  }
}

/// The reverse of gather_row.
HWY_INLINE void scatter_row(const float* pixels, int64_t count, int64_t channels, float* to,
                            int64_t stride) {
#if HWY_TARGET != HWY_SCALAR
  if (channels >= kLanes && count >= 4) {
    const int64_t last = count - 4;
    for (int64_t i = 0; i < last; i += 4) {
      transpose_to_quad(pixels + i * kLanes, kLanes, to + i, stride);
    }
    return transpose_to_quad(pixels + last * kLanes, kLanes, to + last, stride);
  }
#endif
  for (int64_t lane = 0; lane < std::min(channels, kLanes); ++lane) {
    for (int64_t i = 0; i < count; ++i) to[lane * stride + i] = pixels[i * kLanes + lane];
  }
}

/// Makes pixels [other channel, tap] of a group's weights. Their lanes are some output channels and
/// the others input channels, or the reverse. Weights come from far, so the next ones are fetched.
inline HWY_NOINLINE void gather_weights(const ConvJob& job, int64_t group, bool lanes_are_outputs,
                                        Range lanes, Range others, float* pixels,
                                        int64_t step = kLanes) {
  const int64_t taps = job.conv.taps();
  const int64_t filter = job.conv.group_inputs * taps;
  const float* weight = job.weight + group * job.conv.group_outputs * filter;
  const auto prefetch = [](const float* from, int64_t count) FERRULE_SIMD_LAMBDA {
    for (int64_t i = 0; i < count; i += kLineFloats) __builtin_prefetch(from + i);
  };
  if (lanes_are_outputs) {
    const float* from = weight + lanes.begin * filter + others.begin * taps;
    const int64_t count = others.count * taps;
    for (int64_t lane = 0; lane < lanes.count; ++lane)
      prefetch(from + lane * filter + count, count);
    return gather_row(from, filter, lanes.count, count, pixels, step);
  }
  for (int64_t output = others.begin; output < others.end(); ++output, pixels += taps * step) {
    const float* from = weight + output * filter + lanes.begin * taps;
    prefetch(from + 8 * filter, kLanes * taps);
    gather_row(from, taps, lanes.count, taps, pixels, step);
  }
}

/// Makes the pixels of an area, row by row, from the first planes. Outside the planes they are 0.
inline HWY_NOINLINE void gather_pixels(const Planes planes, const Area area, float* pixels) {
  const int64_t pitch = area.columns.count * kLanes;
  const int64_t before = std::clamp<int64_t>(-area.columns.begin, 0, area.columns.count);
  const int64_t after = std::clamp(planes.width - area.columns.begin, before, area.columns.count);
  for (int64_t row = area.rows.begin; row < area.rows.end(); ++row, pixels += pitch) {
    if (row < 0 || row >= planes.height || before == after) {
      clear_pixels(pixels, area.columns.count);
      continue;
    }
    clear_pixels(pixels, before);
    gather_row(planes.data + row * planes.width + area.columns.begin + before, planes.size(),
               planes.channels, after - before, pixels + before * kLanes);
    clear_pixels(pixels + after * kLanes, area.columns.count - after);
  }
}

/// The reverse of gather_pixels, for an area that starts inside the planes.
inline HWY_NOINLINE void scatter_pixels(const float* pixels, const Area area, const Planes planes) {
  const int64_t count = std::min(area.columns.count, planes.width - area.columns.begin);
  for (int64_t row = area.rows.begin; row < std::min(area.rows.end(), planes.height); ++row) {
    scatter_row(pixels, count, planes.channels,
                planes.data + row * planes.width + area.columns.begin, planes.size());
    pixels += area.columns.count * kLanes;
  }
}

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
