// conv2d_weight_grad: its transpose is patches [filter, pixels] * dy^T [pixels, outputs] per group.
#include "conv/algorithms.hpp"
#include "runtime/registrar.hpp"

namespace ferrule::highway {
namespace {

using gemm::Block;

/// A small gradient has too few rows to share among threads, so the images are cut into slices
/// whose gradients are added afterwards. The cut depends on the shape alone.
int64_t slice_count(const Convolution& conv, int64_t weight_size) {
  constexpr int64_t kMostSlices = 8;
  constexpr int64_t kMostFloats = int64_t{80} * 1024;
  for (int64_t slices = kMostSlices; slices > 1; --slices) {
    if (conv.images % slices == 0 && slices * weight_size <= kMostFloats) return slices;
  }
  return 1;
}

/// A batch is a (slice, group). The workspace holds the slices' gradients, if there are several,
/// and then the product's scratch.
class WeightGradient final : public gemm::Product {
 public:
  WeightGradient(const FerruleContext& context, const FerruleCall& call)
      : context_(context),
        call_(call),
        kernels_(gemm::kernels_for(context)),
        im2col_(context.kernels.conv_kernels->im2col),
        conv_(call, call.inputs[1], call.outputs[0], call.inputs[0]),
        patches_(conv_.patches_of(data_of<float>(call.inputs[1]))),
        filter_(conv_.group_inputs * conv_.taps()),
        weight_size_(ferrule_element_count(&call.outputs[0])),
        slices_(slice_count(conv_, weight_size_)),
        slice_pixels_(conv_.images / slices_ * conv_.positions()) {}

  bool is_supported() const { return conv_.is_supported(call_); }

  uint64_t workspace_bytes() const {
    const uint64_t patch_bytes = suits_gemv()
                                     ? GroupPack::kFloats * sizeof(float) * thread_count(context_)
                                     : gemm::workspace_bytes(context_, shape());
    return slices_bytes() + std::max(patch_bytes, algorithm_bytes(context_, job()));
  }

  void run() const {
    if (weight_size_ == 0) return;
    void* scratch = static_cast<char*>(call_.workspace) + slices_bytes();
    if (!try_algorithm(context_, job(), scratch)) run_im2col(scratch);
    if (slices_ == 1) return;
    float* total = data_of<float>(call_.outputs[0]);
    const auto* parts = static_cast<const float*>(call_.workspace);
    for (int64_t i = 0; i < weight_size_; ++i) {
      float sum = parts[i];
      for (int64_t slice = 1; slice < slices_; ++slice) sum += parts[slice * weight_size_ + i];
      total[i] = sum;
    }
  }

  gemm::Shape shape() const override {
    return {.batches = slices_ * conv_.groups,
            .rows = filter_,
            .columns = conv_.group_outputs,
            .depth = slice_pixels_,
            .max_block_depth = 256,
            .packed_left_rows = std::min<int64_t>(filter_, 144),  // 16 channels of 3 x 3
            .staged = true};
  }

  gemm::Left left(const Block& block, const gemm::LeftScratch& scratch) const override {
    im2col_(patches_, patch_rows(block.batch, block.rows), pixels(block.batch, block.depth),
            scratch.data, scratch.row_stride);
    return scratch.as_rows();
  }

  gemm::Panels right(const Block& block, const gemm::PanelScratch& scratch) const override {
    const int64_t plane = conv_.positions();
    return pack_panels(kernels_, block.columns, scratch, [&](Range outputs, float* panel) {
      const auto pack_image = [&](int64_t image, Range part, int64_t done) {
        kernels_.transpose(dy_of(block.batch, image) + outputs.begin * plane + part.begin, plane,
                           outputs.count, part.count, panel + done * scratch.row_stride,
                           scratch.row_stride);
      };
      for_each_piece(pixels(block.batch, block.depth), plane, pack_image);
    });
  }

  gemm::Result result(int64_t /*batch*/) const override { return {}; }

  void store(const Block& block, const float* staged, int64_t stride) const override {
    kernels_.transpose(staged, stride, block.rows.count, block.columns.count,
                       gradient_of(block.batch) + block.columns.begin * filter_ + block.rows.begin,
                       filter_);
  }

 private:
  ConvJob job() const {
    return {.op = call_.op,
            .conv = conv_,
            .x = data_of<float>(call_.inputs[1]),
            .weight = gradient_of(0),
            .y = data_of<float>(call_.inputs[0]),
            .slices = slices_};
  }

  void run_im2col(void* scratch) const {
    if (suits_gemv()) return run_gemv(static_cast<float*>(scratch));
    gemm::multiply(context_, *this, scratch);
  }

  /// So few outputs, as in a depthwise convolution, would leave most lanes of a tile idle.
  bool suits_gemv() const { return 4 * conv_.group_outputs <= kernels_.lanes && slice_pixels_ > 0; }

  void run_gemv(float* scratch) const {
    const int64_t pack_size = std::max<int64_t>(GroupPack::kRows / filter_, 1);
    const int64_t packs = divide_up(conv_.groups, pack_size);
    parallel_for(context_, slices_ * packs, [&](int64_t index, uint32_t worker) {
      const Range slice = {index / packs * conv_.groups, conv_.groups};
      const Range batches = slice.from(slice.begin + index % packs * pack_size, pack_size);
      std::fill(gradient_of(batches.begin), gradient_of(batches.end()), 0.0F);
      const auto add_image = [&](int64_t image, Range plane, int64_t /*done*/) {
        for (int64_t first = 0; first < plane.count; first += GroupPack::kColumns) {
          add_gemv(batches, image, plane.from(first, GroupPack::kColumns),
                   scratch + worker * GroupPack::kFloats);
        }
      };
      for_each_piece(pixels(batches.begin, {0, slice_pixels_}), conv_.positions(), add_image);
    });
  }

  /// Adds what a part of one image gives to the gradients of some groups.
  void add_gemv(Range batches, int64_t image, Range part, float* packed) const {
    constexpr int64_t kFloatBytes = sizeof(float);
    const gemm::RowFormat& format = *kernels_.row_format(FERRULE_F32);
    const int64_t plane = conv_.positions();
    const Range all_rows = {0, batches.count * filter_};
    for (int64_t first = 0; first < all_rows.count; first += GroupPack::kRows) {
      const Range rows = all_rows.from(first, GroupPack::kRows);
      im2col_(patches_, patch_rows(batches.begin, rows), {image * plane + part.begin, part.count},
              packed, GroupPack::kColumns);
      for_each_piece(rows, filter_, [&](int64_t group, Range weights, int64_t done) {
        const int64_t batch = batches.begin + group;
        format.gemv(
            {.few = {dy_of(batch, image) + part.begin, conv_.group_outputs, plane * kFloatBytes},
             .many = {packed + done * GroupPack::kColumns, weights.count,
                      GroupPack::kColumns * kFloatBytes},
             .depth = part.count,
             .result = gradient_of(batch) + weights.begin,
             .few_stride = filter_,
             .many_stride = 1});
      });
    }
  }

  uint64_t slices_bytes() const {
    if (slices_ == 1) return 0;
    return round_up(slices_ * weight_size_ * int64_t{sizeof(float)}, FERRULE_WORKSPACE_ALIGNMENT);
  }

  Range patch_rows(int64_t batch, Range rows) const {
    return {batch % conv_.groups * filter_ + rows.begin, rows.count};
  }

  Range pixels(int64_t batch, Range depth) const {
    return {batch / conv_.groups * slice_pixels_ + depth.begin, depth.count};
  }

  const float* dy_of(int64_t batch, int64_t image) const {
    return data_of<float>(call_.inputs[0]) +
           (image * conv_.groups + batch % conv_.groups) * conv_.group_outputs * conv_.positions();
  }

  float* gradient_of(int64_t batch) const {
    float* first =
        slices_ == 1 ? data_of<float>(call_.outputs[0]) : static_cast<float*>(call_.workspace);
    return first + batch * conv_.group_outputs * filter_;
  }

  const FerruleContext& context_;
  const FerruleCall& call_;
  const gemm::Kernels& kernels_;
  Im2col im2col_;
  Convolution conv_;
  Patches patches_;
  int64_t filter_;  ///< The weights of one output channel.
  int64_t weight_size_;
  int64_t slices_;
  int64_t slice_pixels_;
};

bool supports_weight_grad(const FerruleContext& context, const FerruleCall& call,
                          uint64_t& workspace_bytes) {
  const WeightGradient gradient(context, call);
  if (!gradient.is_supported()) return false;
  workspace_bytes = gradient.workspace_bytes();
  return true;
}

FerruleStatus run_weight_grad(const FerruleContext& context, const FerruleCall& call) {
  WeightGradient(context, call).run();
  return FERRULE_OK;
}

const Registrar kRegistrar([](KernelTable& kernels, int64_t /*allowed_targets*/) {
  kernels[FERRULE_OP_CONV2D_WEIGHT_GRAD] = {supports_weight_grad, run_weight_grad};
});

}  // namespace
}  // namespace ferrule::highway
