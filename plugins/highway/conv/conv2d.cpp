// conv2d and its input gradient: weights [channels, depth] * patches [depth, pixels] per group.
#include <numeric>

#include "conv/algorithms.hpp"
#include "conv/convolution.hpp"
#include "runtime/registrar.hpp"

namespace ferrule::highway {

Convolution::Convolution(const FerruleCall& call, const FerruleTensor& x,
                         const FerruleTensor& weight, const FerruleTensor& y)
    : images(x.shape[0]),
      groups(attrs_of<FerruleConvAttrs>(call).groups),
      group_inputs(weight.shape[1]),
      group_outputs(weight.shape[0] / groups) {
  const auto& attrs = attrs_of<FerruleConvAttrs>(call);
  for (int axis = 0; axis < 2; ++axis) {
    axes[axis] = {.extent = x.shape[axis + 2],
                  .positions = y.shape[axis + 2],
                  .taps = weight.shape[axis + 2],
                  .origin = -attrs.padding[axis],
                  .stride = attrs.stride[axis],
                  .tap_step = attrs.dilation[axis]};
  }
}

bool Convolution::is_supported(const FerruleCall& call) const {
  if (!std::all_of(call.inputs, call.inputs + call.input_count, is_contiguous_f32)) return false;
  if (!is_contiguous_f32(call.outputs[0])) return false;
  constexpr double kLimit = 1 << 30;
  auto elements = static_cast<double>(std::max<int64_t>(images, 1)) *
                  static_cast<double>(groups * std::max({group_inputs, group_outputs, int64_t{1}}));
  for (const WindowAxis& axis : axes) {
    if (static_cast<double>(std::max(axis.stride, axis.tap_step)) >= kLimit) return false;
    elements *= static_cast<double>(axis.extent) - 2 * static_cast<double>(axis.origin);
  }
  return elements < kLimit;
}

namespace {

using gemm::Block;

/// The part that the two ops share. A batch is a group, and the columns run through all images, so
/// that small images still fill whole vectors.
class Im2colGemm : public gemm::Product {
 public:
  gemm::Shape shape() const final {
    return {.batches = groups_,
            .rows = rows_,
            .columns = patches_.images * patches_.positions(),
            .depth = depth(),
            .staged = true};
  }

  gemm::Panels right(const Block& block, const gemm::PanelScratch& scratch) const final {
    const Range rows = {block.batch * depth() + block.depth.begin, block.depth.count};
    return pack_panels(kernels_, block.columns, scratch, [&](Range columns, float* panel) {
      im2col_(patches_, rows, columns, panel, scratch.row_stride);
    });
  }

  uint64_t workspace_bytes() const {
    if (!suits_group_packs()) return gemm::workspace_bytes(context_, shape());
    return sizeof(GroupPackScratch) * thread_count(context_);
  }

  void run(void* workspace) const {
    if (!suits_group_packs()) return gemm::multiply(context_, *this, workspace);
    const int64_t pack_size = GroupPack::kRows / depth();
    const Range all_columns = {0, shape().columns};
    const int64_t span = 4 * GroupPack::kColumns;
    const int64_t spans = divide_up(all_columns.count, span);
    const auto run_task = [&](int64_t index, uint32_t worker) {
      const Range groups = Range{0, groups_}.from(index / spans * pack_size, pack_size);
      const Range columns = all_columns.from(index % spans * span, span);
      for (int64_t first = columns.begin; first < columns.end(); first += GroupPack::kColumns) {
        run_group_pack(groups, columns.from(first, GroupPack::kColumns),
                       static_cast<GroupPackScratch*>(workspace)[worker]);
      }
    };
    parallel_for(context_, divide_up(groups_, pack_size) * spans, run_task);
  }

 protected:
  Im2colGemm(const FerruleContext& context, const Patches& patches, int64_t groups, int64_t rows)
      : context_(context),
        kernels_(gemm::kernels_for(context)),
        im2col_(context.kernels.conv_kernels->im2col),
        patches_(patches),
        groups_(groups),
        rows_(rows) {}
  ~Im2colGemm() = default;

  int64_t depth() const { return patches_.channels / groups_ * patches_.taps(); }

  /// The index, among all of the result's planes, of the block's first row in `image`.
  int64_t first_plane(const Block& block, int64_t image) const {
    return (image * groups_ + block.batch) * rows_ + block.rows.begin;
  }

  /// For a result that has one element for each position.
  void store_dense(const Block& block, const float* staged, int64_t stride, float* result) const {
    const int64_t plane = patches_.positions();
    for_each_piece(block.columns, plane, [&](int64_t image, Range pixels, int64_t done) {
      kernels_.copy(staged + done, stride, block.rows.count, pixels.count,
                    result + first_plane(block, image) * plane + pixels.begin, plane);
    });
  }

  const FerruleContext& context_;
  const gemm::Kernels& kernels_;
  Im2col im2col_;
  Patches patches_;
  int64_t groups_;
  int64_t rows_;

 private:
  struct GroupPackScratch {
    float patches[GroupPack::kFloats];
    float staged[gemm::kTileRows * GroupPack::kColumns];
    int64_t depth_offsets[GroupPack::kRows];
  };

  bool suits_group_packs() const {
    return groups_ > 1 && rows_ > 0 && rows_ <= gemm::kTileRows && depth() > 0 &&
           2 * depth() <= GroupPack::kRows;
  }

  void run_group_pack(Range groups, Range columns, GroupPackScratch& scratch) const {
    const int64_t rows = depth();
    im2col_(patches_, {groups.begin * rows, groups.count * rows}, columns, scratch.patches,
            GroupPack::kColumns);
    for (int64_t i = 0; i < groups.count; ++i) {
      const Block block = {groups.begin + i, {0, rows_}, columns, {0, rows}};
      gemm::Tile tile = {.rows = rows_,
                         .depth = rows,
                         .left = left(block, {.depth_offsets = scratch.depth_offsets}),
                         .right = scratch.patches + i * rows * GroupPack::kColumns,
                         .right_stride = GroupPack::kColumns,
                         .result = scratch.staged,
                         .result_stride = GroupPack::kColumns,
                         .row_bias = result(block.batch).row_bias};
      multiply_strip(kernels_, tile, round_up(columns.count, kernels_.lanes),
                     kernels_.tile_columns);
      store(block, scratch.staged, GroupPack::kColumns);
    }
  }
};

class Forward final : public Im2colGemm {
 public:
  Forward(const FerruleContext& context, const FerruleCall& call, const Convolution& conv)
      : Im2colGemm(context, conv.patches_of(data_of<float>(call.inputs[0])), conv.groups,
                   conv.group_outputs),
        weight_(data_of<float>(call.inputs[1])),
        bias_(call.input_count > 2 ? data_of<float>(call.inputs[2]) : nullptr),
        y_(data_of<float>(call.outputs[0])) {}

  gemm::Left left(const Block& block, const gemm::LeftScratch& /*scratch*/) const override {
    return {weight_ + (block.batch * rows_ + block.rows.begin) * depth() + block.depth.begin,
            depth(), gemm::kConsecutiveOffsets.data()};
  }

  gemm::Result result(int64_t group) const override {
    return {.row_bias = bias_ != nullptr ? bias_ + group * rows_ : nullptr};
  }

  void store(const Block& block, const float* staged, int64_t stride) const override {
    store_dense(block, staged, stride, y_);
  }

 private:
  const float* weight_;
  const float* bias_;
  float* y_;
};

Convolution forward_convolution(const FerruleCall& call) {
  return {call, call.inputs[0], call.inputs[1], call.outputs[0]};
}

ConvJob forward_job(const FerruleCall& call) {
  return {.op = call.op,
          .conv = forward_convolution(call),
          .x = data_of<float>(call.inputs[0]),
          .weight = data_of<float>(call.inputs[1]),
          .y = data_of<float>(call.outputs[0]),
          .bias = call.input_count > 2 ? data_of<float>(call.inputs[2]) : nullptr};
}

bool supports_conv2d(const FerruleContext& context, const FerruleCall& call,
                     uint64_t& workspace_bytes) {
  const Convolution conv = forward_convolution(call);
  if (!conv.is_supported(call)) return false;
  workspace_bytes = std::max(algorithm_bytes(context, forward_job(call)),
                             Forward(context, call, conv).workspace_bytes());
  return true;
}

FerruleStatus run_conv2d(const FerruleContext& context, const FerruleCall& call) {
  if (try_algorithm(context, forward_job(call), call.workspace)) return FERRULE_OK;
  Forward(context, call, forward_convolution(call)).run(call.workspace);
  return FERRULE_OK;
}

/// The coordinates of dx that are `first` modulo the stride. Only some taps reach them, and with
/// those taps they are a convolution of dy with stride 1.
struct Phase {
  Phase(const WindowAxis& forward, int64_t first_coordinate) : first(first_coordinate) {
    const int64_t divisor = std::gcd(forward.stride, forward.tap_step);
    const auto distance = [&] { return first - forward.origin - first_tap * forward.tap_step; };
    while (first_tap < forward.taps && distance() % forward.stride != 0) ++first_tap;
    tap_period = forward.stride / divisor;
    window = {.extent = forward.positions,
              .positions = divide_up(forward.extent - first, forward.stride),
              .taps = divide_up(forward.taps - first_tap, tap_period),
              .origin = distance() / forward.stride,
              .stride = 1,
              .tap_step = -forward.tap_step / divisor};
  }

  int64_t first;
  int64_t first_tap = 0;
  int64_t tap_period;
  WindowAxis window;
};

class InputGradient final : public Im2colGemm {
 public:
  InputGradient(const FerruleContext& context, const FerruleCall& call, const Convolution& conv,
                const Phase& y, const Phase& x)
      : Im2colGemm(context,
                   {data_of<float>(call.inputs[0]), conv.images, conv.groups * conv.group_outputs,
                    y.window, x.window},
                   conv.groups, conv.group_inputs),
        conv_(conv),
        y_(y),
        x_(x),
        weight_(data_of<float>(call.inputs[1])),
        dx_(data_of<float>(call.outputs[0])) {}

  /// The weight is read in place: a row is an input channel, and the depth is (output, tap).
  gemm::Left left(const Block& block, const gemm::LeftScratch& scratch) const override {
    const int64_t filter = rows_ * conv_.taps();
    const int64_t line = block.depth.begin / x_.window.taps;
    int64_t tap_x = block.depth.begin % x_.window.taps;
    int64_t tap_y = line % y_.window.taps;
    int64_t output = block.batch * conv_.group_outputs + line / y_.window.taps;
    for (int64_t k = 0; k < block.depth.count; ++k) {
      scratch.depth_offsets[k] = output * filter +
                                 (y_.first_tap + tap_y * y_.tap_period) * conv_.axes[1].taps +
                                 x_.first_tap + tap_x * x_.tap_period;
      if (++tap_x < x_.window.taps) continue;
      tap_x = 0;
      if (++tap_y < y_.window.taps) continue;
      tap_y = 0;
      ++output;
    }
    return {weight_ + block.rows.begin * conv_.taps(), conv_.taps(), scratch.depth_offsets};
  }

  gemm::Result result(int64_t /*group*/) const override { return {}; }

  void store(const Block& block, const float* staged, int64_t stride) const override {
    const int64_t step_y = conv_.axes[0].stride;
    const int64_t step_x = conv_.axes[1].stride;
    if (step_y == 1 && step_x == 1) return store_dense(block, staged, stride, dx_);
    const int64_t width = conv_.axes[1].extent;
    const int64_t plane = conv_.axes[0].extent * width;
    const auto store_image = [&](int64_t image, Range pixels, int64_t done) {
      for (int64_t row = 0; row < block.rows.count; ++row) {
        const float* from = staged + row * stride + done;
        float* corner = dx_ + (first_plane(block, image) + row) * plane + y_.first * width;
        for_each_piece(pixels, x_.window.positions, [&](int64_t line, Range part, int64_t before) {
          float* to = corner + line * step_y * width + x_.first + part.begin * step_x;
          for (int64_t i = 0; i < part.count; ++i) to[i * step_x] = from[before + i];
        });
      }
    };
    for_each_piece(block.columns, patches_.positions(), store_image);
  }

 private:
  const Convolution& conv_;
  Phase y_;
  Phase x_;
  const float* weight_;
  float* dx_;
};

Convolution backward_convolution(const FerruleCall& call) {
  return {call, call.outputs[0], call.inputs[1], call.inputs[0]};
}

ConvJob backward_job(const FerruleCall& call) {
  return {.op = call.op,
          .conv = backward_convolution(call),
          .x = data_of<float>(call.outputs[0]),
          .weight = data_of<float>(call.inputs[1]),
          .y = data_of<float>(call.inputs[0])};
}

template <class Visit>
void for_each_phase(const FerruleContext& context, const FerruleCall& call, const Visit& visit) {
  const Convolution conv = backward_convolution(call);
  const auto& [down, across] = conv.axes;
  for (int64_t y = 0; y < std::min(down.stride, down.extent); ++y) {
    for (int64_t x = 0; x < std::min(across.stride, across.extent); ++x) {
      visit(InputGradient(context, call, conv, Phase(down, y), Phase(across, x)));
    }
  }
}

bool supports_input_grad(const FerruleContext& context, const FerruleCall& call,
                         uint64_t& workspace_bytes) {
  if (!backward_convolution(call).is_supported(call)) return false;
  workspace_bytes = algorithm_bytes(context, backward_job(call));
  for_each_phase(context, call, [&](const InputGradient& phase) {
    workspace_bytes = std::max(workspace_bytes, phase.workspace_bytes());
  });
  return true;
}

FerruleStatus run_input_grad(const FerruleContext& context, const FerruleCall& call) {
  if (try_algorithm(context, backward_job(call), call.workspace)) return FERRULE_OK;
  // One dense fill is much faster than a strided one for each phase that no tap reaches.
  bool has_gaps = false;
  for_each_phase(context, call,
                 [&](const InputGradient& phase) { has_gaps |= phase.shape().depth == 0; });
  if (has_gaps) {
    float* dx = data_of<float>(call.outputs[0]);
    constexpr int64_t kGrain = int64_t{32} * 1024;
    parallel_ranges(context, ferrule_element_count(&call.outputs[0]), kGrain,
                    [&](int64_t begin, int64_t end) { std::fill(dx + begin, dx + end, 0.0F); });
  }
  for_each_phase(context, call, [&](const InputGradient& phase) {
    if (phase.shape().depth != 0) phase.run(call.workspace);
  });
  return FERRULE_OK;
}

const Registrar kRegistrar([](KernelTable& kernels, int64_t /*allowed_targets*/) {
  kernels[FERRULE_OP_CONV2D] = {supports_conv2d, run_conv2d};
  kernels[FERRULE_OP_CONV2D_INPUT_GRAD] = {supports_input_grad, run_input_grad};
});

}  // namespace
}  // namespace ferrule::highway
