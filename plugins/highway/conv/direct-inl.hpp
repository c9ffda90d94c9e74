// conv2d and its input gradient, summed straight from a block of the source's pixels. Unlike
// patches, the block holds each element once, and all phases of a stride are written in one pass.
#include <span>

#include "conv/algorithms.hpp"
#include "conv/direct_microkernels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::highway::HWY_NAMESPACE::direct {
namespace {

constexpr int64_t kMostPhases = PhaseTaps::kMostStride * PhaseTaps::kMostStride;
constexpr int64_t kBlockResults = 1024;
constexpr int64_t kSourceFloats = int64_t{192} * 1024;
/// The weights of so many terms stay in the first-level cache.
constexpr int64_t kTermsAtOnce = 160;

/// The sizes that depend on the shapes alone. Blocks count cells, which hold one result per phase.
struct Plan {
  explicit Plan(const ConvJob& job)
      : down(job.result_axis(0)),
        across(job.result_axis(1)),
        sources(job.source_channels()),
        results(job.result_channels()),
        taps(job.conv.taps()),
        narrow(results < kLanes),
        depth(narrow ? round_up(sources, kLanes)
                     : std::min(sources,
                                part_length(sources, kTermsAtOnce * down.phases / taps, kLanes))),
        tiling(largest_tiling(job.conv.images)) {}

  Tiling largest_tiling(int64_t images) const {
    const int64_t phases = down.phases * across.phases;
    for (int64_t cells = kBlockResults / phases;; cells = cells * 3 / 4) {
      const Tiling candidate(images, divide_up(down.extent, down.phases),
                             divide_up(across.extent, across.phases), cells);
      if (cells == 1 || source_floats(candidate.largest()) <= kSourceFloats) return candidate;
    }
  }

  Area results_of(const ImageBlock& block) const {
    const auto& [rows, columns] = block.area;
    return {{rows.begin * down.phases, rows.count * down.phases},
            {columns.begin * across.phases, columns.count * across.phases}};
  }
  Area source_of(const ImageBlock& block) const {
    const Area area = results_of(block);
    return {down.source_of(area.rows), across.source_of(area.columns)};
  }

  // The source and wide results are laid out [vector of channels, image, row, column, lane].
  int64_t source_stride(const ImageBlock& block) const {
    return odd_lines(block.images.count * source_of(block).size() * kLanes);
  }
  int64_t source_floats(const ImageBlock& block) const {
    return divide_up(sources, kLanes) * source_stride(block);
  }
  int64_t result_count() const { return tiling.images * results_of(tiling.largest()).size(); }
  int64_t result_stride() const { return narrow ? 0 : odd_lines(result_count() * kLanes); }
  int64_t weight_floats() const {
    return round_up(depth * taps * (narrow ? results : kTileColumns), kLineFloats);
  }
  int64_t most_outputs() const { return result_count() + kMostPhases * kOutputGroup; }
  int64_t scratch_floats() const {
    return source_floats(tiling.largest()) + kTileVectors * result_stride() + weight_floats() +
           round_up(2 * (most_outputs() + depth * taps), kLineFloats);
  }

  ResultAxis down;
  ResultAxis across;
  int64_t sources;  ///< Channels that are read, in each group.
  int64_t results;  ///< Channels that are written.
  int64_t taps;
  bool narrow;
  int64_t depth;  ///< How many of the source's channels are added at once.
  Tiling tiling;
};

/// One thread's work on a block of one group.
class Task {
 public:
  Task(const ConvJob& job, const Plan& plan, int64_t group, const ImageBlock& block, float* scratch)
      : job_(job),
        plan_(plan),
        group_(group),
        block_(block),
        source_area_(plan.source_of(block)),
        source_stride_(plan.source_stride(block)),
        source_(scratch),
        results_(source_ + plan.source_floats(plan.tiling.largest())),
        weights_(results_ + kTileVectors * plan.result_stride()) {}

  void run(Range channels) {
    for (int64_t first = 0; first < plan_.sources; first += kLanes) {
      for (int64_t i = 0; i < block_.images.count; ++i) {
        gather_pixels(job_.source_of(block_.images.begin + i, group_).from(first), source_area_,
                      source_ + first / kLanes * source_stride_ + i * source_area_.size() * kLanes);
      }
    }
    fill_tables();
    if (plan_.narrow) return run_narrow();
    for (int64_t first = channels.begin; first < channels.end(); first += kTileColumns) {
      run_panel(channels.from(first, kTileColumns));
    }
  }

 private:
  struct Phase {
    const Output* outputs;
    int64_t output_count;
    const Term* terms;  ///< Channel by channel.
    int64_t taps;
  };

  void fill_tables() {
    auto* output = reinterpret_cast<Output*>(weights_ + plan_.weight_floats());
    auto* term = reinterpret_cast<Term*>(output + plan_.most_outputs());
    for (int64_t y = 0; y < plan_.down.phases; ++y) {
      for (int64_t x = 0; x < plan_.across.phases; ++x) {
        const int64_t count = list_outputs(y, x, output);
        if (count == 0) continue;
        std::fill(output + count, output + count + kOutputGroup - 1, output[count - 1]);
        const PhaseTaps taps(plan_.down, y, plan_.across, x, source_area_.columns.count);
        phases_[phase_count_++] = {output, count, term, taps.count};
        output += count + kOutputGroup - 1;
        term = list_terms(taps, term);
      }
    }
  }

  /// Narrow sums go straight to the result's planes, and wide ones to pixels in scratch.
  int64_t list_outputs(int64_t phase_y, int64_t phase_x, Output* outputs) const {
    const Area area = plan_.results_of(block_);
    const ResultAxis down = plan_.down;
    const ResultAxis across = plan_.across;
    const int64_t height = std::min(area.rows.count, down.extent - area.rows.begin);
    const int64_t width = std::min(area.columns.count, across.extent - area.columns.begin);
    const int64_t step = plan_.narrow ? 1 : kLanes;
    const int64_t pitch = plan_.narrow ? across.extent : area.columns.count;
    const int64_t image_size =
        plan_.narrow ? job_.conv.groups * plan_.results * down.extent * pitch : area.size();
    Output* output = outputs;
    for (int64_t image = 0; image < block_.images.count; ++image) {
      int64_t row_source = image * source_area_.size();
      for (int64_t y = phase_y; y < height; y += down.phases) {
        int64_t source = row_source;
        for (int64_t x = phase_x; x < width; x += across.phases, source += across.source_step) {
          *output++ = {static_cast<int32_t>(source * kLanes),
                       static_cast<int32_t>((image * image_size + y * pitch + x) * step)};
        }
        row_source += down.source_step * source_area_.columns.count;
      }
    }
    return output - outputs;
  }

  Term* list_terms(const PhaseTaps& taps, Term* term) const {
    for (int64_t channel = 0; channel < plan_.depth; channel += plan_.narrow ? kLanes : 1) {
      const int64_t source = channel / kLanes * source_stride_ + channel % kLanes;
      for (int64_t i = 0; i < taps.count; ++i) {
        const int64_t weight = plan_.narrow
                                   ? channel * plan_.results * plan_.taps + taps.indices[i] * kLanes
                                   : (channel * plan_.taps + taps.indices[i]) * kTileColumns;
        *term++ = {static_cast<int32_t>(source + taps.pixels[i] * kLanes),
                   static_cast<int32_t>(weight)};
      }
    }
    return term;
  }

  void run_panel(Range panel) const {
    const int64_t result_stride = plan_.result_stride();
    HWY_ALIGN float biases[kTileColumns];
    for (int64_t done = 0; done < panel.count; done += kLanes) {
      const int64_t channel = group_ * plan_.results + panel.begin + done;
      hn::Store(load_biases(job_, channel, panel.count - done), kTag, biases + done);
    }
    for (int64_t first = 0; first < plan_.sources; first += plan_.depth) {
      const Range sources = Range{0, plan_.sources}.from(first, plan_.depth);
      for (int64_t done = 0; done < panel.count; done += kLanes) {
        gather_weights(job_, group_, !job_.is_backward(), panel.from(panel.begin + done, kLanes),
                       sources, weights_ + done, kTileColumns);
      }
      for (const Phase& phase : std::span(phases_, phase_count_)) {
        if (first != 0 && phase.taps == 0) continue;
        sum_wide({.outputs = phase.outputs,
                  .output_count = phase.output_count,
                  .terms = phase.terms,
                  .term_count = sources.count * phase.taps,
                  .source = source_ + first / kLanes * source_stride_,
                  .weights = weights_,
                  .biases = first == 0 ? biases : nullptr,
                  .results = results_,
                  .result_stride = result_stride,
                  .channels = panel.count});
      }
    }
    const Area area = plan_.results_of(block_);
    for (int64_t done = 0; done < panel.count; done += kLanes) {
      for (int64_t i = 0; i < block_.images.count; ++i) {
        scatter_pixels(results_ + done / kLanes * result_stride + i * area.size() * kLanes, area,
                       job_.result_of(block_.images.begin + i, group_).from(panel.begin + done));
      }
    }
  }

  void run_narrow() const {
    for (int64_t first = 0; first < plan_.sources; first += kLanes) {
      gather_weights(job_, group_, job_.is_backward(), Range{0, plan_.sources}.from(first, kLanes),
                     {0, plan_.results}, weights_ + first * plan_.results * plan_.taps, kLanes);
    }
    HWY_ALIGN float biases[kLanes];
    hn::Store(load_biases(job_, group_ * plan_.results, plan_.results), kTag, biases);
    const Area area = plan_.results_of(block_);
    const Planes planes = job_.result_of(block_.images.begin, group_);
    const int64_t corner = area.rows.begin * planes.width + area.columns.begin;
    for (int64_t first = 0; first < plan_.results; first += kNarrowChannels) {
      for (const Phase& phase : std::span(phases_, phase_count_)) {
        sum_narrow({.outputs = phase.outputs,
                    .output_count = phase.output_count,
                    .terms = phase.terms,
                    .term_count = plan_.depth / kLanes * phase.taps,
                    .source = source_,
                    .weights = weights_ + first * plan_.taps * kLanes,
                    .biases = biases + first,
                    .results = planes.from(first).data + corner,
                    .result_stride = planes.size(),
                    .weight_stride = plan_.taps * kLanes,
                    .channels = plan_.results - first});
      }
    }
  }

  const ConvJob& job_;
  const Plan& plan_;
  int64_t group_;
  ImageBlock block_;
  Area source_area_;
  int64_t source_stride_;
  float* source_;
  float* results_;
  float* weights_;
  Phase phases_[kMostPhases] = {};
  size_t phase_count_ = 0;
};

int64_t scratch_floats(const ConvJob& job) {
  const auto& [down, across] = job.conv.axes;
  const auto [fewest, most] = std::minmax(job.conv.group_inputs, job.conv.group_outputs);
  if (job.op == FERRULE_OP_CONV2D_WEIGHT_GRAD || fewest == 0 || most < kLanes) return 0;
  if (!PhaseTaps::suits(down, across)) return 0;
  // A single tap makes a plain matrix product, unless a stride spreads out its results.
  if (job.conv.taps() == 1 && (!job.is_backward() || down.stride * across.stride == 1)) return 0;
  const Plan plan(job);
  // Each block gathers the weights anew, which only enough cells repay.
  return plan.tiling.largest().size() >= 24 ? plan.scratch_floats() : 0;
}

void run(const FerruleContext& context, const ConvJob& job, float* workspace) {
  const Plan plan(job);
  const int64_t floats = plan.scratch_floats();
  const int64_t blocks = plan.tiling.count();
  const int64_t tasks = job.conv.groups * blocks;
  const int64_t length =
      round_up(divide_up(plan.results, even_parts(context, tasks, plan.results)), kLanes);
  const int64_t parts = divide_up(plan.results, length);
  parallel_for(context, tasks * parts, [&](int64_t index, uint32_t worker) {
    Task(job, plan, index / parts / blocks, plan.tiling.block(index / parts % blocks),
         workspace + worker * floats)
        .run(Range{0, plan.results}.from(index % parts * length, length));
  });
}

constexpr ConvAlgorithm kAlgorithm = {scratch_floats, run};

}  // namespace
}  // namespace ferrule::highway::HWY_NAMESPACE::direct
HWY_AFTER_NAMESPACE();
