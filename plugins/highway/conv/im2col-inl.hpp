// im2col, with a vector of columns at a time. Padding is a mask, and is never stored.
#include "conv/im2col.hpp"
#include "simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::im2col {
namespace {

/// Columns and channels are taken in groups whose source and destination both stay in L1.
constexpr int64_t kGroupColumns = 64;
constexpr int64_t kGroupChannels = 8;

HWY_INLINE Ints splat_int(int64_t value) { return hn::Set(kIntTag, static_cast<int32_t>(value)); }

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
    for (int64_t i = 0; i < count; i += kLanes) runs[i / kLanes] = find_runs(patches.x.stride, i);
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
      for (int64_t i = 0; i < length; i += kLanes) {
        const Ints position = hn::Add(splat_int(column + i), hn::Iota(kIntTag, 0));
        const Ints left =
            hn::Add(splat_int(patches.x.origin), hn::Mul(position, splat_int(patches.x.stride)));
        hn::StoreU(splat_int(top), kIntTag, y + done + i);
        hn::StoreU(left, kIntTag, x + done + i);
        hn::StoreU(hn::Add(left, splat_int(image * image_size + top * patches.x.extent)), kIntTag,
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
    hn::StoreU(splat_int(-(int64_t{1} << 30)), kIntTag, y + count);
    hn::StoreU(splat_int(0), kIntTag, x + count);
    hn::StoreU(splat_int(0), kIntTag, index + count);
  }

  Runs find_runs(int64_t stride, int64_t start) const {
    if (stride > 2) return {};
    const int64_t used = std::min(kLanes, count - start);
    const int64_t first = index[start];
    const int64_t second = index[start + used - 1] - (used - 1) * stride;
    const Ints origins =
        hn::Sub(hn::Load(kIntTag, index + start), hn::Mul(hn::Iota(kIntTag, 0), splat_int(stride)));
    const auto in_runs =
        hn::Or(hn::Eq(origins, splat_int(first)), hn::Eq(origins, splat_int(second)));
    if (!hn::AllFalse(kIntTag, hn::AndNot(in_runs, hn::FirstN(kIntTag, used)))) return {};
    return {first == second ? 1 : 2, first, second};
  }

  int64_t count;
  HWY_ALIGN int32_t y[kGroupColumns + kLanes];
  HWY_ALIGN int32_t x[kGroupColumns + kLanes];
  HWY_ALIGN int32_t index[kGroupColumns + kLanes];
  Runs runs[kGroupColumns / kLanes];
};

template <int kStride>
HWY_INLINE Floats load_run(const float* from) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kStride == 2) {
    return hn::ConcatEven(kTag, hn::LoadU(kTag, from + kLanes), hn::LoadU(kTag, from));
  }
#endif
  return hn::LoadU(kTag, from);
}

HWY_INLINE auto is_within(Ints coordinates, int64_t extent) {
  return hn::And(hn::Gt(coordinates, splat_int(-1)), hn::Lt(coordinates, splat_int(extent)));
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
      patches.images * patches.channels * plane - kStride * kLanes - (shift_end - plane);
  for (int64_t start = 0; start < windows.count; start += kLanes) {
    const auto inside =
        hn::And(is_within(hn::Add(hn::Load(kIntTag, windows.y + start), splat_int(down)), height),
                is_within(hn::Add(hn::Load(kIntTag, windows.x + start), splat_int(across)), width));
    const auto keep = hn::RebindMask(kTag, inside);
    const Ints index = hn::Load(kIntTag, windows.index + start);
    const Runs runs = windows.runs[start / kLanes];
    const bool loadable = runs.count != 0 && std::min(runs.first, runs.second) + shift >= 0 &&
                          std::max(runs.first, runs.second) <= last_start;
    float* row = to + start;
    if (loadable && runs.count == 1) {
      for (int64_t at = shift; at != shift_end; at += plane, row += channel_stride) {
        const Floats values = load_run<kStride>(source + (at + runs.first));
        hn::StoreU(hn::IfThenElseZero(keep, values), kTag, row);
      }
    } else if (loadable) {
      const Ints spacing = hn::Mul(hn::Iota(kIntTag, 0), splat_int(kStride));
      const auto in_first =
          hn::RebindMask(kTag, hn::Eq(index, hn::Add(spacing, splat_int(runs.first))));
      for (int64_t at = shift; at != shift_end; at += plane, row += channel_stride) {
        const Floats values =
            hn::IfThenElse(in_first, load_run<kStride>(source + (at + runs.first)),
                           load_run<kStride>(source + (at + runs.second)));
        hn::StoreU(hn::IfThenElseZero(keep, values), kTag, row);
      }
    } else {
      const Ints safe =
          hn::IfThenElseZero(inside, hn::Add(index, splat_int(down * width + across)));
      for (int64_t channel = channels.begin; channel < channels.end(); ++channel) {
        const Floats values = hn::GatherIndex(kTag, source + channel * plane, safe);
        hn::StoreU(hn::IfThenElseZero(keep, values), kTag, row);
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

void pack(const Patches& patches, Range rows, Range columns, float* to, int64_t to_stride) {
  if (patches.y.extent == 0 || patches.x.extent == 0) {  // There is nothing but padding.
    for (int64_t row = 0; row < rows.count; ++row) {
      std::fill_n(to + row * to_stride, round_up(columns.count, kLanes), 0.0F);
    }
    return;
  }
  const auto pack_columns = patches.x.stride == 2 ? pack_group<2> : pack_group<1>;
  for (int64_t done = 0; done < columns.count; done += kGroupColumns) {
    const Windows windows(patches, columns.from(columns.begin + done, kGroupColumns));
    pack_columns(patches, rows, windows, to + done, to_stride);
  }
}

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::im2col
HWY_AFTER_NAMESPACE();
