// Convolutions with one channel in each group, and their gradients, on pixels of several groups.
#include "conv/algorithms.hpp"
#include "conv/pixels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::depthwise {
namespace {

/// The fewest neighbouring results that are summed at once.
constexpr int64_t kRun = 4;

template <int kCount>
HWY_INLINE void sum_taps(const PhaseTaps& taps, const float* weights, Floats bias,
                         const float* source, int64_t source_step, float* results,
                         int64_t result_step) {
  Floats sums[kCount];
  FERRULE_UNROLLED for (Floats& sum : sums) sum = bias;
  for (int64_t tap = 0; tap < taps.count; ++tap) {
    const Floats weight = hn::Load(kTag, weights + taps.indices[tap] * kLanes);
    const float* from = source + taps.pixels[tap] * kLanes;
    FERRULE_UNROLLED for (int i = 0; i < kCount; ++i) {
      sums[i] = hn::MulAdd(weight, hn::Load(kTag, from + i * source_step), sums[i]);
    }
  }
  FERRULE_UNROLLED for (int i = 0; i < kCount; ++i) {
    hn::Store(sums[i], kTag, results + i * result_step);
  }
}

class Depthwise {
 public:
  explicit Depthwise(const ConvJob& job)
      : job_(job),
        down_(job.result_axis(0)),
        across_(job.result_axis(1)),
        columns_(part_length(across_.extent, 128 / across_.source_step, kRun * across_.phases)),
        // About 4096 floats fit the first-level cache twice, but a block should dwarf its margin.
        rows_(part_length(
            down_.extent,
            std::max(4096 / (kLanes * columns_ * down_.source_step * across_.source_step),
                     4 * (down_.window.span() - 1) / down_.source_step),
            down_.phases)) {}

  int64_t scratch_floats() const {
    return round_up((source_of({{0, rows_}, {0, columns_}}).size() + rows_ * columns_) * kLanes,
                    kLineFloats);
  }

  void run(const FerruleContext& context, float* workspace) const {
    const bool is_weight_grad = job_.op == FERRULE_OP_CONV2D_WEIGHT_GRAD;
    const int64_t vectors = divide_up(job_.conv.groups, kLanes);
    const int64_t count = (is_weight_grad ? job_.slices : job_.conv.images) * vectors;
    parallel_ranges(context, count, 1, [&](int64_t begin, int64_t end, uint32_t worker) {
      float* scratch = workspace + worker * scratch_floats();
      for (int64_t i = begin; i < end; ++i) {
        if (is_weight_grad) {
          sum_gradient(i / vectors, i % vectors * kLanes, scratch);
        } else {
          convolve(i / vectors, i % vectors * kLanes, scratch);
        }
      }
    });
  }

 private:
  Area source_of(const Area& block) const {
    return {down_.source_of(block.rows), across_.source_of(block.columns)};
  }

  /// The planes of this group and the later ones.
  Planes onward(Planes planes, int64_t group) const {
    planes.channels = job_.conv.groups - group;
    return planes;
  }

  int64_t source_pitch() const { return across_.source_of({0, columns_}).count; }

  PhaseTaps taps_of(int64_t phase_y, int64_t phase_x) const {
    return {down_, phase_y, across_, phase_x, source_pitch()};
  }

  /// Every block has the full width, and may reach past the image.
  template <class Visit>
  HWY_INLINE void for_each_block(const Visit& visit) const {
    for (int64_t row = 0; row < down_.extent; row += rows_) {
      for (int64_t column = 0; column < across_.extent; column += columns_) {
        visit(Area{Range{0, round_up(down_.extent, down_.phases)}.from(row, rows_),
                   {column, columns_}});
      }
    }
  }

  void convolve(int64_t image, int64_t group, float* results) const {
    const int64_t tap_count = job_.conv.taps();
    const int64_t lanes = job_.conv.groups - group;
    HWY_ALIGN float weights[PhaseTaps::kMost * kLanes];
    gather_row(job_.weight + group * tap_count, tap_count, lanes, tap_count, weights);
    float* source = results + rows_ * columns_ * kLanes;
    for_each_block([&](const Area& block) FERRULE_SIMD_LAMBDA {
      gather_pixels(onward(job_.source_of(image, group), group), source_of(block), source);
      for (int64_t phase_y = 0; phase_y < down_.phases; ++phase_y) {
        for (int64_t phase_x = 0; phase_x < across_.phases; ++phase_x) {
          convolve_phase(taps_of(phase_y, phase_x), weights, load_biases(job_, group, lanes),
                         source, block.rows.count / down_.phases,
                         results + (phase_y * columns_ + phase_x) * kLanes);
        }
      }
      scatter_pixels(results, block, onward(job_.result_of(image, group), group));
    });
  }

  void convolve_phase(const PhaseTaps& taps, const float* weights, Floats bias, const float* source,
                      int64_t rows, float* results) const {
    const int64_t pitch = down_.source_step * source_pitch() * kLanes;
    const int64_t source_step = across_.source_step * kLanes;
    const int64_t result_step = across_.phases * kLanes;
    const int64_t count = columns_ / across_.phases;
    for (int64_t row = 0; row < rows; ++row) {
      int64_t i = 0;
      for (; i + 2 * kRun <= count; i += 2 * kRun) {
        sum_taps<2 * kRun>(taps, weights, bias, source + i * source_step, source_step,
                           results + i * result_step, result_step);
      }
      if (i < count) {
        sum_taps<kRun>(taps, weights, bias, source + i * source_step, source_step,
                       results + i * result_step, result_step);
      }
      source += pitch;
      results += down_.phases * columns_ * kLanes;
    }
  }

  void sum_gradient(int64_t slice, int64_t group, float* dy) const {
    const PhaseTaps taps = taps_of(0, 0);
    HWY_ALIGN float sums[(PhaseTaps::kMost + kChains) * kLanes];
    std::fill_n(sums, round_up(taps.count, kChains) * kLanes, 0.0F);
    float* x = dy + rows_ * columns_ * kLanes;
    const Range images = job_.images_of(slice);
    for (int64_t image = images.begin; image < images.end(); ++image) {
      for_each_block([&](const Area& block) FERRULE_SIMD_LAMBDA {
        gather_pixels(onward(job_.x_of(image, group), group), source_of(block), x);
        gather_pixels(onward(job_.y_of(image, group), group), block, dy);
        for (int64_t first = 0; first < taps.count; first += kChains) {
          add_products(taps, first, block, x, dy, sums + first * kLanes);
        }
      });
    }
    scatter_row(sums, taps.count, job_.conv.groups - group,
                job_.weight + (slice * job_.conv.groups + group) * taps.count, taps.count);
  }

  /// Adds a block's share to the sums of kChains taps. Spare ones repeat the last tap.
  void add_products(const PhaseTaps& taps, int64_t first, const Area& block, const float* x,
                    const float* dy, float* totals) const {
    const int64_t columns = std::min(columns_, across_.extent - block.columns.begin);
    const int64_t pitch = down_.source_step * source_pitch() * kLanes;
    const int64_t step = across_.source_step * kLanes;
    const float* sources[kChains];
    Floats sums[kChains];
    FERRULE_UNROLLED for (int i = 0; i < kChains; ++i) {
      sources[i] = x + taps.pixels[std::min(first + i, taps.count - 1)] * kLanes;
      sums[i] = hn::Load(kTag, totals + i * kLanes);
    }
    for (int64_t row = 0; row < block.rows.count; ++row, dy += columns_ * kLanes) {
      for (int64_t column = 0, at = row * pitch; column < columns; ++column, at += step) {
        const Floats factor = hn::Load(kTag, dy + column * kLanes);
        FERRULE_UNROLLED for (int i = 0; i < kChains; ++i) {
          sums[i] = hn::MulAdd(factor, hn::Load(kTag, sources[i] + at), sums[i]);
        }
      }
    }
    FERRULE_UNROLLED for (int i = 0; i < kChains; ++i) {
      hn::Store(sums[i], kTag, totals + i * kLanes);
    }
  }

  /// Enough independent sums to hide the latency of a multiply-add.
  static constexpr int kChains = 9;

  const ConvJob& job_;
  ResultAxis down_;
  ResultAxis across_;
  int64_t columns_;
  int64_t rows_;
};

int64_t scratch_floats(const ConvJob& job) {
  const Convolution& conv = job.conv;
  const bool suits = conv.group_inputs == 1 && conv.group_outputs == 1 && conv.groups >= kLanes &&
                     PhaseTaps::suits(conv.axes[0], conv.axes[1]);
  return suits ? Depthwise(job).scratch_floats() : 0;
}

void run(const FerruleContext& context, const ConvJob& job, float* scratch) {
  Depthwise(job).run(context, scratch);
}

constexpr ConvAlgorithm kAlgorithm = {scratch_floats, run};

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::depthwise
HWY_AFTER_NAMESPACE();
