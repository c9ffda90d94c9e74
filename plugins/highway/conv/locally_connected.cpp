// locally_connected2d and its gradients. Each position is a small matrix product, for which the
// samples must be neighbours in memory. So a task moves down a band of the image, and keeps the few
// rows that its windows cover transposed in scratch. The weight is read once, in place.
#include "conv/locally_connected.hpp"

#include <cstring>

#include "conv/algorithms.hpp"
#include "runtime/registrar.hpp"

namespace ferrule::highway::local {
namespace {

/// Bands get narrower, down to one column, until a thread's scratch is this small.
constexpr int64_t kScratchFloats = int64_t{520} * 1024;
constexpr int64_t kTaskSamples = 128;

/// How targets, the positions that are computed, reach sources, the positions that are read, along
/// the height or the width. Sources are x's, except in the input gradient, where they are dy's.
struct Axis {
  int64_t targets;
  int64_t sources;
  int64_t taps;
  int64_t stride;
  int64_t padding;
  int64_t dilation;
  bool is_reversed;

  int64_t window() const { return dilation * (taps - 1) + 1; }

  /// Negative if there is none.
  int64_t source(int64_t target, int64_t tap) const {
    const int64_t shift = tap * dilation - padding;
    if (is_reversed && (target < shift || (target - shift) % stride != 0)) return -1;
    const int64_t index = is_reversed ? (target - shift) / stride : target * stride + shift;
    return index < sources ? index : -1;
  }

  Range sources_of(Range range) const {
    const int64_t last = range.end() - 1;
    const int64_t begin =
        is_reversed ? divide_up(std::max<int64_t>(range.begin + padding - window() + 1, 0), stride)
                    : std::max<int64_t>(range.begin * stride - padding, 0);
    const int64_t end =
        is_reversed ? (last + padding) / stride + 1 : last * stride - padding + window();
    return {begin, std::max<int64_t>(std::min(end, sources) - begin, 0)};
  }

  /// At least as many as sources_of() gives for so many targets.
  int64_t most_sources(int64_t count) const {
    return std::min(sources, (count - 1) * (is_reversed ? 1 : stride) + window());
  }
};

/// A call's parts, the largest task, and where a thread's scratch holds it.
struct Plan {
  Plan(const FerruleContext& context, const FerruleCall& call)
      : kernels(gemm::kernels_for(context)),
        multiply(context.kernels.conv_kernels->locally_connected),
        is_input_grad(call.op == FERRULE_OP_LOCALLY_CONNECTED2D_INPUT_GRAD),
        is_weight_grad(call.op == FERRULE_OP_LOCALLY_CONNECTED2D_WEIGHT_GRAD),
        source(call.inputs[is_weight_grad ? 1 : 0]),
        target(is_weight_grad ? call.inputs[0] : call.outputs[0]),
        weight(is_weight_grad ? call.outputs[0] : call.inputs[1]),
        bias(call.input_count > 2 ? &call.inputs[2] : nullptr),
        down(axis(call, 0)),
        across(axis(call, 1)),
        filter(source.shape[1] * down.taps * across.taps),
        // The weight gradient sums over the samples, so it does not share them out.
        samples(is_weight_grad ? source.shape[0] : std::min(source.shape[0], kTaskSamples)),
        padded_samples(round_up(samples, kernels.lanes)),
        padded_channels(round_up(target.shape[1], kernels.lanes)),
        source_stride(odd_lines(source.shape[1] * padded_samples)),
        target_stride(odd_lines(is_weight_grad ? samples * padded_channels
                                               : target.shape[1] * padded_samples)),
        columns(across.targets) {
    lay_out();
    for (int64_t bands = 2; floats > kScratchFloats && columns > 1; ++bands) {
      columns = divide_up(across.targets, bands);
      if (columns > 2) columns = round_up(columns, 4);  // Transpositions go by fours.
      lay_out();
    }
  }

  Axis axis(const FerruleCall& call, int index) const {
    const auto& attrs = attrs_of<FerruleConvAttrs>(call);
    return {target.shape[2 + index],
            source.shape[2 + index],
            weight.shape[4 + index],
            attrs.stride[index],
            attrs.padding[index],
            attrs.dilation[index],
            is_input_grad};
  }

  void lay_out() {
    constexpr int64_t kTermFloats = sizeof(Term) / sizeof(float);
    samples_start = round_up((filter + kSpareTerms) * kTermFloats, kLineFloats);
    const int64_t sample_terms = is_weight_grad ? samples + kSpareTerms : 0;
    zeros_start = samples_start + round_up(sample_terms * kTermFloats, kLineFloats);
    sources_start = zeros_start + round_up(samples, kLineFloats);
    source_row_stride = across.most_sources(columns) * source_stride;
    targets_start = sources_start + down.most_sources(1) * source_row_stride;
    gradient_start = targets_start + columns * target_stride;
    floats =
        gradient_start + (is_weight_grad ? round_up(filter * padded_channels, kLineFloats) : 0);
  }

  const gemm::Kernels& kernels;
  StripFunction multiply;
  bool is_input_grad;
  bool is_weight_grad;
  const FerruleTensor& source;
  const FerruleTensor& target;
  const FerruleTensor& weight;
  const FerruleTensor* bias;
  Axis down;
  Axis across;
  int64_t filter;  ///< The terms of one target.
  int64_t samples;
  int64_t padded_samples;
  int64_t padded_channels;
  int64_t source_stride;  ///< Between positions in scratch.
  int64_t target_stride;
  int64_t columns;
  int64_t source_row_stride = 0;
  int64_t samples_start = 0;
  int64_t zeros_start = 0;
  int64_t sources_start = 0;
  int64_t targets_start = 0;
  int64_t gradient_start = 0;
  int64_t floats = 0;
};

float* element(const FerruleTensor& image, int64_t sample, int64_t channel, int64_t row,
               int64_t column) {
  return data_of<float>(image) + sample * image.strides[0] + channel * image.strides[1] +
         row * image.strides[2] + column;
}

/// One thread's work on some samples and columns, row by row.
class Band {
 public:
  Band(const Plan& plan, Range samples, Range columns, float* scratch)
      : plan_(plan),
        samples_(samples),
        columns_(columns),
        source_columns_(plan.across.sources_of(columns)),
        terms_(reinterpret_cast<Term*>(scratch)),
        sample_terms_(reinterpret_cast<Term*>(scratch + plan.samples_start)),
        zeros_(scratch + plan.zeros_start),
        sources_(scratch + plan.sources_start),
        targets_(scratch + plan.targets_start),
        gradient_(scratch + plan.gradient_start) {
    // Leftovers in unused lanes could be denormals, which are slow.
    std::memset(scratch, 0, plan.gradient_start * sizeof(float));
    if (!plan.is_weight_grad) return;
    for (int64_t sample = 0; sample < samples.count; ++sample) {
      sample_terms_[sample] = {sample, sample * plan.padded_channels};
    }
  }

  void run(int64_t row) {
    load_sources(row);
    if (plan_.is_weight_grad) load_targets(row);
    for (int64_t column = columns_.begin; column < columns_.end(); ++column) {
      float* target = targets_ + (column - columns_.begin) * plan_.target_stride;
      if (plan_.is_weight_grad) {
        compute_weight_grad(row, column, target);
      } else {
        compute_target(row, column, target);
      }
    }
    if (!plan_.is_weight_grad) store_targets(row);
  }

 private:
  /// Sources are [row, column, channel, sample], and a new row takes the place of the oldest.
  int64_t source_offset(int64_t row, int64_t column) const {
    return row % plan_.down.most_sources(1) * plan_.source_row_stride +
           (column - source_columns_.begin) * plan_.source_stride;
  }

  void load_sources(int64_t target_row) {
    if (source_columns_.count == 0) return;
    const FerruleTensor& source = plan_.source;
    const Range rows = plan_.down.sources_of({target_row, 1});
    for (next_row_ = std::max(next_row_, rows.begin); next_row_ < rows.end(); ++next_row_) {
      float* to = sources_ + source_offset(next_row_, source_columns_.begin);
      for (int64_t channel = 0; channel < source.shape[1]; ++channel) {
        plan_.kernels.transpose(
            element(source, samples_.begin, channel, next_row_, source_columns_.begin),
            source.strides[0], samples_.count, source_columns_.count,
            to + channel * plan_.padded_samples, plan_.source_stride);
      }
    }
  }

  /// dy, as [column, sample, channel].
  void load_targets(int64_t row) const {
    const FerruleTensor& dy = plan_.target;
    for (int64_t sample = 0; sample < samples_.count; ++sample) {
      plan_.kernels.transpose(element(dy, sample, 0, row, columns_.begin), dy.strides[1],
                              dy.shape[1], columns_.count,
                              targets_ + sample * plan_.padded_channels, plan_.target_stride);
    }
  }

  /// The result, from [column, channel, sample].
  void store_targets(int64_t row) const {
    const FerruleTensor& target = plan_.target;
    for (int64_t channel = 0; channel < target.shape[1]; ++channel) {
      plan_.kernels.transpose(targets_ + channel * plan_.padded_samples, plan_.target_stride,
                              columns_.count, samples_.count,
                              element(target, samples_.begin, channel, row, columns_.begin),
                              target.strides[0]);
    }
  }

  /// Pairs a target channel's weights with sources, in the weight's order, and returns their
  /// number. Only the weight gradient has terms for padding, which read zeros.
  int64_t list_terms(int64_t row, int64_t column) const {
    const int64_t* strides = plan_.weight.strides;
    const int64_t channels = plan_.source.shape[1];
    if (channels == 0) return 0;
    int64_t taps = 0;
    for (int64_t down = 0; down < plan_.down.taps; ++down) {
      const int64_t source_row = plan_.down.source(row, down);
      for (int64_t across = 0; across < plan_.across.taps; ++across) {
        const int64_t source_column = plan_.across.source(column, across);
        if (source_row >= 0 && source_column >= 0) {
          const int64_t position = plan_.is_input_grad
                                       ? source_row * strides[0] + source_column * strides[1]
                                       : row * strides[0] + column * strides[1];
          terms_[taps++] = {position + down * strides[4] + across * strides[5],
                            source_offset(source_row, source_column)};
        } else if (plan_.is_weight_grad) {
          terms_[taps++] = {0, kPadding};
        }
      }
    }
    const Term step = {strides[plan_.is_input_grad ? 2 : 3], plan_.padded_samples};
    for (int64_t i = taps; i < taps * channels; ++i) {
      terms_[i] = {terms_[i - taps].left + step.left, terms_[i - taps].right + step.right};
    }
    return taps * channels;
  }

  /// Samples are in the lanes.
  void compute_target(int64_t row, int64_t column, float* result) const {
    const int64_t channels = plan_.target.shape[1];
    const int64_t stride = plan_.weight.strides[plan_.is_input_grad ? 3 : 2];
    const float* weight = data_of<float>(plan_.weight);
    Strip strip = {.columns = plan_.padded_samples,
                   .right = sources_,
                   .terms = terms_,
                   .term_count = list_terms(row, column)};
    for (int64_t first = 0; first < channels; first += kTileRows) {
      strip.rows = std::min(kTileRows, channels - first);
      strip.result = result + first * strip.columns;
      const int64_t next =
          first + kTileRows < channels ? (first + kTileRows) * stride : plan_.weight.strides[1];
      for (int64_t i = 0; i < kTileRows; ++i) {
        const int64_t channel = std::min(first + i, channels - 1);
        strip.left[i] = weight + channel * stride;
        strip.upcoming[i] = weight + next + i * stride;
        if (const FerruleTensor* bias = plan_.bias) {
          strip.bias[i] = data_of<float>(*bias)[channel * bias->strides[0] +
                                                row * bias->strides[1] + column * bias->strides[2]];
        }
      }
      plan_.multiply(strip);
    }
  }

  /// Output channels are in the lanes, so the result is transposed at the end.
  void compute_weight_grad(int64_t row, int64_t column, const float* dy) const {
    const int64_t channels = plan_.target.shape[1];
    const int64_t filter = list_terms(row, column);
    float* result =
        data_of<float>(plan_.weight) + (row * plan_.across.targets + column) * channels * filter;
    Strip strip = {.columns = plan_.padded_channels,
                   .right = dy,
                   .terms = sample_terms_,
                   .term_count = samples_.count};
    for (int64_t first = 0; first < filter; first += kTileRows) {
      strip.rows = std::min(kTileRows, filter - first);
      strip.result = gradient_ + first * strip.columns;
      for (int64_t i = 0; i < kTileRows; ++i) {
        const int64_t index = std::min(first + i, filter - 1);
        strip.left[i] = terms_[index].right < 0 ? zeros_ : sources_ + terms_[index].right;
        strip.upcoming[i] = result + index * channels;
      }
      plan_.multiply(strip);
    }
    plan_.kernels.transpose(gradient_, strip.columns, filter, channels, result, filter);
  }

  /// Stays negative whatever channel's offset is added.
  static constexpr int64_t kPadding = INT64_MIN;

  const Plan& plan_;
  Range samples_;
  Range columns_;
  Range source_columns_;
  int64_t next_row_ = 0;  ///< The first source row that is not loaded yet.
  Term* terms_;
  Term* sample_terms_;
  float* zeros_;
  float* sources_;
  float* targets_;
  float* gradient_;
};

bool has_rows(const FerruleTensor& image) { return image.shape[3] <= 1 || image.strides[3] == 1; }

bool supports(const FerruleContext& context, const FerruleCall& call, uint64_t& workspace_bytes) {
  if (call.outputs[0].dtype != FERRULE_F32) return false;
  if (ferrule_element_count(call.outputs) == 0) return true;
  const Plan plan(context, call);
  if (!has_rows(plan.source) || !has_rows(plan.target) || plan.weight.layout != 0) return false;
  if (plan.is_weight_grad && !is_contiguous_f32(plan.weight)) return false;
  workspace_bytes = static_cast<uint64_t>(plan.floats * thread_count(context)) * sizeof(float);
  return true;
}

FerruleStatus run(const FerruleContext& context, const FerruleCall& call) {
  const int64_t results = ferrule_element_count(call.outputs);
  if (results == 0) return FERRULE_OK;
  const Plan plan(context, call);
  if (plan.samples == 0) {
    std::fill_n(data_of<float>(plan.weight), results, 0.0F);
    return FERRULE_OK;
  }
  const Range all_samples = {0, plan.source.shape[0]};
  const Range all_rows = {0, plan.down.targets};
  const Range all_columns = {0, plan.across.targets};
  // Each cut across a band loads some rows twice, so there are no more than the threads need.
  const int64_t task_rows = divide_up(all_rows.count, thread_count(context));
  const int64_t row_tasks = divide_up(all_rows.count, task_rows);
  const int64_t bands = divide_up(all_columns.count, plan.columns);
  const int64_t tasks = divide_up(all_samples.count, plan.samples) * bands * row_tasks;
  parallel_for(context, tasks, [&](int64_t task, uint32_t worker) {
    Band band(plan, all_samples.from(task / row_tasks / bands * plan.samples, plan.samples),
              all_columns.from(task / row_tasks % bands * plan.columns, plan.columns),
              static_cast<float*>(call.workspace) + worker * plan.floats);
    const Range rows = all_rows.from(task % row_tasks * task_rows, task_rows);
    for (int64_t row = rows.begin; row < rows.end(); ++row) band.run(row);
  });
  return FERRULE_OK;
}

const Registrar kRegistrar([](KernelTable& kernels, int64_t /*allowed_targets*/) {
  kernels[FERRULE_OP_LOCALLY_CONNECTED2D] = {supports, run};
  kernels[FERRULE_OP_LOCALLY_CONNECTED2D_INPUT_GRAD] = {supports, run};
  kernels[FERRULE_OP_LOCALLY_CONNECTED2D_WEIGHT_GRAD] = {supports, run};
});

}  // namespace
}  // namespace ferrule::highway::local
