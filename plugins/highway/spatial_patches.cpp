#include "spatial_patches.hpp"

#include "gemm_target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spatial_patches.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using gemm::Range;

using FloatTag = hn::ScalableTag<float>;
using IndexTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Indices = hn::Vec<IndexTag>;
constexpr FloatTag kFloats;
constexpr IndexTag kIndices;
constexpr int64_t kWidth = hn::MaxLanes(kFloats);

/// Columns and channels are taken in groups whose source and destination both stay in L1.
constexpr int64_t kGroupColumns = 64;
constexpr int64_t kGroupChannels = 8;

HWY_INLINE Indices splat(int64_t value) { return hn::Set(kIndices, static_cast<int32_t>(value)); }

/// How one vector of columns lies in the source. It is the same for every row, but for a shift.
struct Runs {
  /// 1 if the lanes are evenly spaced from `first`, 2 if the rest are so from `second`, and 0 if
  /// they have to be gathered.
  int count;
  int64_t first;
  int64_t second;
};

/// Where the first tap of each column in a group falls.
struct Windows {
  Windows(const Patches& patches, Range columns) : count(columns.count) {
    locate(patches, columns);
    for (int64_t i = 0; i < count; i += kWidth) runs[i / kWidth] = find_runs(patches.x.stride, i);
  }

  void locate(const Patches& patches, Range columns) {
    const int64_t image_size = patches.channels * patches.y.extent * patches.x.extent;
    const int64_t line = columns.begin / patches.x.positions;
    int64_t column = columns.begin % patches.x.positions;
    int64_t image = line / patches.y.positions;
    int64_t row = line % patches.y.positions;
    for (int64_t done = 0; done < count;) {
      const int64_t length = std::min(count - done, patches.x.positions - column);
      const int64_t top = patches.y.origin + row * patches.y.stride;
      for (int64_t i = 0; i < length; i += kWidth) {
        const Indices position = hn::Add(splat(column + i), hn::Iota(kIndices, 0));
        const Indices left =
            hn::Add(splat(patches.x.origin), hn::Mul(position, splat(patches.x.stride)));
        hn::StoreU(splat(top), kIndices, y + done + i);
        hn::StoreU(left, kIndices, x + done + i);
        hn::StoreU(hn::Add(left, splat(image * image_size + top * patches.x.extent)), kIndices,
                   index + done + i);
      }
      done += length;
      column = 0;
      if (++row == patches.y.positions) {
        row = 0;
        ++image;
      }
    }
    // Unused lanes lie above the image, whatever the tap, so they read as 0.
    hn::StoreU(splat(-(int64_t{1} << 30)), kIndices, y + count);
    hn::StoreU(splat(0), kIndices, x + count);
    hn::StoreU(splat(0), kIndices, index + count);
  }

  Runs find_runs(int64_t stride, int64_t start) const {
    if (stride > 2) return {};
    const int64_t used = std::min(kWidth, count - start);
    const int64_t first = index[start];
    const int64_t second = index[start + used - 1] - (used - 1) * stride;
    const Indices origins =
        hn::Sub(hn::Load(kIndices, index + start), hn::Mul(hn::Iota(kIndices, 0), splat(stride)));
    const auto in_runs = hn::Or(hn::Eq(origins, splat(first)), hn::Eq(origins, splat(second)));
    if (!hn::AllFalse(kIndices, hn::AndNot(in_runs, hn::FirstN(kIndices, used)))) return {};
    return {first == second ? 1 : 2, first, second};
  }

  int64_t count;
  HWY_ALIGN int32_t y[kGroupColumns + kWidth];
  HWY_ALIGN int32_t x[kGroupColumns + kWidth];
  HWY_ALIGN int32_t index[kGroupColumns + kWidth];
  Runs runs[kGroupColumns / kWidth];
};

template <int kStride>
HWY_INLINE Floats load_run(const float* from) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kStride == 2) {
    return hn::ConcatEven(kFloats, hn::LoadU(kFloats, from + kWidth), hn::LoadU(kFloats, from));
  }
#endif
  return hn::LoadU(kFloats, from);
}

HWY_INLINE auto is_within(Indices coordinates, int64_t extent) {
  return hn::And(hn::Gt(coordinates, splat(-1)), hn::Lt(coordinates, splat(extent)));
}

/// Packs the rows of some channels that share one tap, which is `down` and `across` from the first.
template <int kStride>
HWY_INLINE void pack_tap(const Patches& patches, const Windows& windows, Range channels,
                         int64_t down, int64_t across, float* to, int64_t channel_stride) {
  const float* const source = patches.source;
  const int64_t height = patches.y.extent;
  const int64_t width = patches.x.extent;
  const int64_t plane = height * width;
  const int64_t shift = channels.begin * plane + down * width + across;
  const int64_t shift_end = shift + channels.count * plane;
  // Whole vectors are loaded and then masked, which the tensor's two ends do not allow.
  const int64_t last_start =
      patches.images * patches.channels * plane - kStride * kWidth - (shift_end - plane);
  for (int64_t start = 0; start < windows.count; start += kWidth) {
    const auto inside =
        hn::And(is_within(hn::Add(hn::Load(kIndices, windows.y + start), splat(down)), height),
                is_within(hn::Add(hn::Load(kIndices, windows.x + start), splat(across)), width));
    const auto keep = hn::RebindMask(kFloats, inside);
    const Indices index = hn::Load(kIndices, windows.index + start);
    const Runs runs = windows.runs[start / kWidth];
    const bool loadable = runs.count != 0 && std::min(runs.first, runs.second) + shift >= 0 &&
                          std::max(runs.first, runs.second) <= last_start;
    float* row = to + start;
    if (loadable && runs.count == 1) {
      for (int64_t at = shift; at != shift_end; at += plane, row += channel_stride) {
        const Floats values = load_run<kStride>(source + (at + runs.first));
        hn::StoreU(hn::IfThenElseZero(keep, values), kFloats, row);
      }
    } else if (loadable) {
      const Indices spacing = hn::Mul(hn::Iota(kIndices, 0), splat(kStride));
      const auto in_first =
          hn::RebindMask(kFloats, hn::Eq(index, hn::Add(spacing, splat(runs.first))));
      for (int64_t at = shift; at != shift_end; at += plane, row += channel_stride) {
        const Floats values =
            hn::IfThenElse(in_first, load_run<kStride>(source + (at + runs.first)),
                           load_run<kStride>(source + (at + runs.second)));
        hn::StoreU(hn::IfThenElseZero(keep, values), kFloats, row);
      }
    } else {
      const Indices safe = hn::IfThenElseZero(inside, hn::Add(index, splat(down * width + across)));
      for (int64_t channel = channels.begin; channel < channels.end(); ++channel) {
        const Floats values = hn::GatherIndex(kFloats, source + channel * plane, safe);
        hn::StoreU(hn::IfThenElseZero(keep, values), kFloats, row);
        row += channel_stride;
      }
    }
  }
}

template <int kStride>
void pack_group(const Patches& patches, Range rows, const Windows& windows, float* to,
                int64_t to_stride) {
  const int64_t taps = patches.taps();
  const int64_t channel_end = divide_up(rows.end(), taps);
  for (int64_t group = rows.begin / taps; group < channel_end; group += kGroupChannels) {
    const int64_t group_end = std::min(channel_end, group + kGroupChannels);
    int64_t tap = 0;
    for (int64_t tap_y = 0; tap_y < patches.y.taps; ++tap_y) {
      for (int64_t tap_x = 0; tap_x < patches.x.taps; ++tap_x, ++tap) {
        // The rows may start and end in the middle of a channel.
        const int64_t first = group + (group * taps + tap < rows.begin ? 1 : 0);
        const int64_t end = group_end - ((group_end - 1) * taps + tap >= rows.end() ? 1 : 0);
        if (first >= end) continue;
        pack_tap<kStride>(patches, windows, {first, end - first}, tap_y * patches.y.tap_step,
                          tap_x * patches.x.tap_step,
                          to + (first * taps + tap - rows.begin) * to_stride, taps * to_stride);
      }
    }
  }
}

void pack_patches(const Patches& patches, Range rows, Range columns, float* to, int64_t to_stride) {
  if (patches.y.extent == 0 || patches.x.extent == 0) {  // There is nothing but padding.
    for (int64_t row = 0; row < rows.count; ++row) {
      std::fill_n(to + row * to_stride, round_up(columns.count, kWidth), 0.0F);
    }
    return;
  }
  const auto pack = patches.x.stride == 2 ? pack_group<2> : pack_group<1>;
  for (int64_t done = 0; done < columns.count; done += kGroupColumns) {
    const Windows windows(patches, columns.from(columns.begin + done, kGroupColumns));
    pack(patches, rows, windows, to + done, to_stride);
  }
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::highway {

HWY_EXPORT(pack_patches);

PackPatches patch_packer_for(const FerruleContext& context) {
  return HWY_DISPATCH_TABLE(pack_patches)[dispatch_index<HWY_TARGETS>(context)];
}

}  // namespace ferrule::highway
#endif
