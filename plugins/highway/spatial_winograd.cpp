// 3 x 3 convolutions of stride 1, and their gradients, by Winograd's method. Operands are
// transformed a block at a time, so the scratch does not grow with them.
#include <atomic>

#include "gemm_target.hpp"
#include "spatial_shortcuts.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spatial_winograd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "spatial_winograd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE {
namespace winograd {
namespace {

using gemm::Range;

constexpr int64_t kTaps = 9;
constexpr int64_t kBlockTiles = 112;
/// The most floats at each point: of transformed inputs, and of a panel of transformed weights.
constexpr int64_t kInputFloats = 16384;
constexpr int64_t kPanelFloats = 2048;
/// The side of a block of the weight gradient.
constexpr int64_t kGradientChannels = 64;

Tiling tiling_of(int64_t images, const Planes& planes, int64_t most_tiles) {
  return {images, divide_up(planes.height, 2), divide_up(planes.width, 2), most_tiles};
}

int64_t most_rows(const Tiling& tiling) { return round_up(tiling.largest().size(), 2); }

/// The pixels that tiles of `side` x `side` cover, when the first starts at `top` and `left`.
Area pixels_of(const Area& tiles, int64_t side, int64_t top = 0, int64_t left = 0) {
  return {{top + 2 * tiles.rows.begin, 2 * tiles.rows.count + side - 2},
          {left + 2 * tiles.columns.begin, 2 * tiles.columns.count + side - 2}};
}

int64_t pixel_floats(const Tiling& tiling) {
  return round_up(pixels_of(tiling.largest().area, 4).size() * kWidth, kLineFloats);
}

/// Fills rows of `to`, from `row` on, with the tiles in an area of the planes' first `channels`.
template <class Axis>
void transform_tiles(const Planes& planes, int64_t channels, const Area area, float* pixels,
                     const Matrices to, int64_t row) {
  const int64_t pitch = area.columns.count * kWidth;
  for (int64_t channel = 0; channel < channels; channel += kWidth) {
    gather_pixels(planes.from(channel), area, pixels);
    float* points = to.at(row, channel);
    for (int64_t y = 0; y + Axis::kFrom <= area.rows.count; y += 2) {
      for (int64_t x = 0; x + Axis::kFrom <= area.columns.count; x += 2, points += kWidth) {
        to_points<Axis>(pixels + y * pitch + x * kWidth, pitch, kWidth, points, to.point_stride);
      }
    }
  }
}

bool has_no_nan(Floats values) { return hn::AllFalse(kTag, hn::IsNaN(values)); }

/// Runs `task(index, scratch)` on the threads, and tells whether each one returned true.
template <class Task>
bool all_succeed(const FerruleContext& context, int64_t count, float* scratch, int64_t floats,
                 const Task& task) {
  std::atomic<bool> succeeds = true;
  parallel_for(context, count, [&](int64_t index, uint32_t worker) {
    if (succeeds && !task(index, scratch + worker * floats)) succeeds = false;
  });
  return succeeds;
}

/// conv2d, or its input gradient, which is a convolution of dy with the weights mirrored. A task
/// transforms all channels of a block of tiles once, and then the weights a panel at a time.
class Correlation {
 public:
  explicit Correlation(const ConvJob& job)
      : job_(job),
        forward_(job.op == FERRULE_OP_CONV2D),
        sources_(job.source_channels()),
        results_(job.result_channels()),
        depth_(part_length(sources_, kPanelFloats / kTileColumns, kWidth)),
        tiling_(tiling_of(job.conv.images, job.result_of(0, 0),
                          std::min(kBlockTiles, kInputFloats / sources_))),
        inputs_(most_rows(tiling_), sources_),
        weights_(depth_, kTileColumns),
        sums_(most_rows(tiling_), kTileColumns) {}

  int64_t scratch_floats() const {
    return inputs_.size() + weights_.size() + sums_.size() + pixel_floats(tiling_);
  }

  bool run(const FerruleContext& context, float* workspace) const {
    const int64_t blocks = job_.conv.groups * tiling_.count();
    const int64_t length =
        round_up(divide_up(results_, even_parts(context, blocks, results_)), kWidth);
    const int64_t parts = divide_up(results_, length);
    const auto task = [&](int64_t index, float* scratch) {
      return Correlation(*this).run_block(
          index / parts / tiling_.count(), tiling_.block(index / parts % tiling_.count()),
          Range{0, results_}.from(index % parts * length, length), scratch);
    };
    return all_succeed(context, blocks * parts, workspace, scratch_floats(), task);
  }

 private:
  int64_t origin(int axis) const {
    return forward_ ? job_.conv.axes[axis].origin : -2 - job_.conv.axes[axis].origin;
  }

  bool run_block(int64_t group, const ImageBlock& block, Range results, float* scratch) {
    float* pixels = sums_.place(weights_.place(inputs_.place(scratch)));
    for (int64_t i = 0; i < block.images.count; ++i) {
      const int64_t image = block.images.begin + i;
      transform_tiles<FromInputs>(job_.source_of(image, group), sources_,
                                  pixels_of(block.area, 4, origin(0), origin(1)), pixels, inputs_,
                                  i * block.area.size());
    }
    if (block.size() % 2 != 0) clear_row(block.size());
    for (int64_t first = results.begin; first < results.end(); first += kTileColumns) {
      const Range panel = results.from(first, kTileColumns);
      for (int64_t source = 0; source < sources_; source += depth_) {
        const Range sources = Range{0, round_up(sources_, kWidth)}.from(source, depth_);
        transform_weights(group, sources, panel);
        Matrices inputs = inputs_;
        inputs.data = inputs_.at(0, source);
        multiply<Along::channels>(
            {inputs, weights_, sums_, block.size(), panel.count, sources.count, source != 0});
      }
      for (int64_t done = 0; done < panel.count; done += kWidth) {
        if (!store(group, block, first + done, sums_.at(0, done), pixels)) return false;
      }
    }
    return true;
  }

  /// Leftovers in a spare row could be denormals, which are slow.
  void clear_row(int64_t row) const {
    for (int64_t channel = 0; channel < sources_; channel += kWidth) {
      clear_pixels(inputs_.at(row, channel), kPoints, inputs_.point_stride);
    }
  }

  void transform_weights(int64_t group, Range sources, Range panel) const {
    constexpr int64_t kAtOnce = 8;
    HWY_ALIGN float taps[kAtOnce * kTaps * kWidth];
    const int64_t point_stride = weights_.point_stride;
    const int64_t step = forward_ ? kWidth : -kWidth;
    const float* corner = forward_ ? taps : taps + (kTaps - 1) * kWidth;
    for (int64_t result = panel.begin; result < panel.end(); result += kWidth) {
      float* points = weights_.at(0, result - panel.begin);
      for (int64_t first = sources.begin; first < sources.end(); first += kAtOnce) {
        const int64_t count = sources.from(first, kAtOnce).count;
        const int64_t used = std::clamp<int64_t>(sources_ - first, 0, count);
        gather_weights(job_, group, forward_, panel.from(result, kWidth), {first, used}, taps);
        clear_pixels(taps + used * kTaps * kWidth, (count - used) * kTaps);
        for (int64_t i = 0; i < count; ++i, points += kWidth) {
          to_points<FromTaps>(corner + i * kTaps * kWidth, 3 * step, step, points, point_stride);
        }
      }
    }
  }

  /// Writes one vector of channels, unless a value is not finite.
  bool store(int64_t group, const ImageBlock& block, int64_t channel, const float* sums,
             float* pixels) const {
    const Floats bias = load_biases(job_, group * results_ + channel, results_ - channel);
    const Area area = pixels_of(block.area, 2);
    const int64_t pitch = area.columns.count * kWidth;
    const int64_t point_stride = sums_.point_stride;
    Floats check = hn::Zero(kTag);
    for (int64_t image = block.images.begin; image < block.images.end(); ++image) {
      for (int64_t y = 0; y < area.rows.count; y += 2) {
        for (int64_t x = 0; x < pitch; x += 2 * kWidth, sums += kWidth) {
          check = hn::Add(check, from_points<ToOutputs>(sums, point_stride, bias,
                                                        pixels + y * pitch + x, pitch));
        }
      }
      scatter_pixels(pixels, area, job_.result_of(image, group).from(channel));
    }
    return has_no_nan(check);
  }

  const ConvJob& job_;
  bool forward_;
  int64_t sources_;  ///< Channels that are read, in each group.
  int64_t results_;  ///< Channels that are written.
  int64_t depth_;
  Tiling tiling_;
  Matrices inputs_;
  Matrices weights_;
  Matrices sums_;
};

/// A task keeps the sums of a block of the weights while all tiles of a slice pass by.
class WeightGradient {
 public:
  explicit WeightGradient(const ConvJob& job)
      : job_(job),
        tiling_(tiling_of(job.images_of(0).count, job.y_of(0, 0), kBlockTiles)),
        outputs_(part_length(job.conv.group_outputs, kGradientChannels, kLineFloats)),
        inputs_(part_length(job.conv.group_inputs, kGradientChannels, kTileColumns)),
        dy_(most_rows(tiling_), outputs_),
        x_(most_rows(tiling_), kTileColumns),
        sums_(outputs_, kTileColumns) {}

  int64_t scratch_floats() const {
    return dy_.size() + x_.size() + pixel_floats(tiling_) + inputs_ / kTileColumns * sums_.size();
  }

  bool run(const FerruleContext& context, float* workspace) const {
    const Convolution& conv = job_.conv;
    const int64_t input_parts = divide_up(conv.group_inputs, inputs_);
    const int64_t others = job_.slices * conv.groups * input_parts;
    const int64_t wanted_parts =
        even_parts(context, others, conv.group_outputs, divide_up(conv.group_outputs, outputs_));
    const int64_t length = round_up(divide_up(conv.group_outputs, wanted_parts), kLineFloats);
    const auto task = [&](int64_t index, float* scratch) {
      const int64_t batch = index % others / input_parts;
      return WeightGradient(*this).run_block(
          batch / conv.groups, batch % conv.groups,
          Range{0, conv.group_outputs}.from(index / others * length, length),
          Range{0, conv.group_inputs}.from(index % input_parts * inputs_, inputs_), scratch);
    };
    return all_succeed(context, others * divide_up(conv.group_outputs, length), workspace,
                       scratch_floats(), task);
  }

 private:
  bool run_block(int64_t slice, int64_t group, Range outputs, Range inputs, float* scratch) {
    float* pixels = x_.place(dy_.place(scratch));
    const auto& [down, across] = job_.conv.axes;
    const int64_t blocks = tiling_.count();
    for (int64_t index = 0; index < blocks; ++index) {
      const ImageBlock block = tiling_.block(index);
      const int64_t image = job_.images_of(slice).begin + block.images.begin;
      for (int64_t i = 0; i < block.images.count; ++i) {
        transform_tiles<FromOutputs>(job_.y_of(image + i, group).from(outputs.begin),
                                     round_up(outputs.count, 2), pixels_of(block.area, 2), pixels,
                                     dy_, i * block.area.size());
      }
      float* sums = pixels + pixel_floats(tiling_);
      for (int64_t first = inputs.begin; first < inputs.end(); first += kTileColumns) {
        const Range panel = inputs.from(first, kTileColumns);
        for (int64_t i = 0; i < block.images.count; ++i) {
          transform_tiles<FromInputs>(job_.x_of(image + i, group).from(first), panel.count,
                                      pixels_of(block.area, 4, down.origin, across.origin), pixels,
                                      x_, i * block.area.size());
        }
        float* next = sums_.place(sums);
        if (blocks > 1) sums = next;  // A single block can reuse what is in the cache.
        multiply<Along::rows>(
            {dy_, x_, sums_, outputs.count, panel.count, block.size(), index != 0});
        if (index + 1 == blocks && !store(slice * job_.conv.groups + group, outputs, panel)) {
          return false;
        }
      }
    }
    return true;
  }

  bool store(int64_t batch, Range outputs, Range inputs) const {
    const int64_t filter = job_.conv.group_inputs * kTaps;
    float* to = job_.weight + (batch * job_.conv.group_outputs + outputs.begin) * filter;
    const Matrices sums = sums_;
    Floats check = hn::Zero(kTag);
    HWY_ALIGN float taps[kTaps * kWidth];
    for (int64_t row = 0; row < outputs.count; ++row, to += filter) {
      for (int64_t done = 0; done < inputs.count; done += kWidth) {
        float* filters = to + (inputs.begin + done) * kTaps;
        FERRULE_UNROLLED for (int64_t at = 0; at < kWidth * kTaps; at += kLineFloats) {
          __builtin_prefetch(filters + 4 * filter + at, 1);
        }
        check = hn::Add(check, from_points<ToTaps>(sums.at(row, done), sums.point_stride,
                                                   hn::Zero(kTag), taps, 3 * kWidth));
        scatter_row(taps, kTaps, inputs.count - done, filters, kTaps);
      }
    }
    return has_no_nan(check);
  }

  const ConvJob& job_;
  Tiling tiling_;
  int64_t outputs_;  ///< The most channels of y in a block.
  int64_t inputs_;
  Matrices dy_;
  Matrices x_;
  Matrices sums_;
};

/// With fewer channels or outputs, the transforms cost more than they save.
bool suits(const Convolution& conv) {
  const auto [fewest, most] = std::minmax(conv.group_inputs, conv.group_outputs);
  return fewest >= 16 && most <= 2048 && conv.images * conv.positions() >= 32 &&
         std::ranges::all_of(conv.axes, [](const WindowAxis& axis) {
           return axis.taps == 3 && axis.stride == 1 && axis.tap_step == 1 && axis.positions >= 3;
         });
}

int64_t scratch_floats(const ConvJob& job) {
  if (!suits(job.conv)) return 0;
  return job.op == FERRULE_OP_CONV2D_WEIGHT_GRAD ? WeightGradient(job).scratch_floats()
                                                 : Correlation(job).scratch_floats();
}

/// The transforms subtract infinities from each other, so only finite results can be trusted.
bool run(const FerruleContext& context, const ConvJob& job, float* scratch) {
  return job.op == FERRULE_OP_CONV2D_WEIGHT_GRAD ? WeightGradient(job).run(context, scratch)
                                                 : Correlation(job).run(context, scratch);
}

}  // namespace
}  // namespace winograd

static const Shortcut* winograd_method() {
  static constexpr Shortcut kShortcut = {winograd::scratch_floats, winograd::run};
  return &kShortcut;
}

}  // namespace ferrule::highway::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::highway {

HWY_EXPORT(winograd_method);

const Shortcut& winograd_shortcut(const FerruleContext& context) {
  return *HWY_DISPATCH_TABLE(winograd_method)[dispatch_index<HWY_TARGETS>(context)]();
}

}  // namespace ferrule::highway
#endif
