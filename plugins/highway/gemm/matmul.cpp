// matmul and linear. Both are x [m, k] * y [n, k]^T, with any strides in x and y.
#include <utility>

#include "gemm/gemm.hpp"
#include "quant/quant.hpp"
#include "runtime/registrar.hpp"

namespace ferrule::highway {
namespace {

using gemm::Block;

/// Copies a block with any strides into rows of consecutive elements.
void pack(const gemm::Kernels& kernels, const float* from, int64_t row_stride,
          int64_t column_stride, int64_t rows, int64_t columns, float* to, int64_t to_stride) {
  if (column_stride == 1) return kernels.copy(from, row_stride, rows, columns, to, to_stride);
  if (row_stride == 1) return kernels.transpose(from, column_stride, columns, rows, to, to_stride);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      to[row * to_stride + column] = from[row * row_stride + column * column_stride];
    }
  }
}

/// A batch of matrices [count, depth], the last two dimensions of a tensor in either order.
struct Operand {
  Operand(const FerruleTensor& source, int count_dim, int depth_dim)
      : tensor(&source),
        count(source.shape[count_dim]),
        depth(source.shape[depth_dim]),
        stride(count == 1 ? 1 : source.strides[count_dim]),
        depth_stride(depth == 1 ? 1 : source.strides[depth_dim]) {}

  bool is_f32() const { return tensor->dtype == FERRULE_F32; }
  bool has_rows() const { return depth_stride == 1; }
  bool fits_in_cache() const { return count * depth <= int64_t{256} * 1024; }

  int64_t batch_offset(int64_t batch) const {
    int64_t offset = 0;
    for (int dim = tensor->rank - 3; dim >= 0; --dim) {
      offset += batch % tensor->shape[dim] * tensor->strides[dim];
      batch /= tensor->shape[dim];
    }
    return offset;
  }

  const float* at(int64_t batch, int64_t index, int64_t k) const {
    return data_of<float>(*tensor) + batch_offset(batch) + index * stride + k * depth_stride;
  }

  gemm::Rows rows(int64_t batch, Range range) const {
    const int64_t bytes = ferrule_block_bytes(tensor->dtype);
    return {data_of<char>(*tensor) + (batch_offset(batch) + range.begin * stride) * bytes,
            range.count, stride * bytes};
  }

  const FerruleTensor* tensor;
  int64_t count;
  int64_t depth;
  int64_t stride;
  int64_t depth_stride;
};

/// result [batches, m, n] = x * y^T + bias [n]
struct Problem {
  Operand x;
  Operand y;
  int64_t batches;
  const float* bias;
  float* result;

  float* result_of(int64_t batch) const { return result + batch * x.count * y.count; }
};

Problem problem_of(const FerruleCall& call) {
  const FerruleTensor& output = call.outputs[0];
  const int last = output.rank - 1;
  int64_t batches = 1;
  for (int dim = 0; dim < last - 1; ++dim) batches *= output.shape[dim];
  return {.x = Operand(call.inputs[0], last - 1, last),
          .y = call.op == FERRULE_OP_LINEAR ? Operand(call.inputs[1], 0, 1)
                                            : Operand(call.inputs[1], last, last - 1),
          .batches = batches,
          .bias = call.input_count > 2 ? data_of<float>(call.inputs[2]) : nullptr,
          .result = data_of<float>(output)};
}

// With very few rows on one side, the other side is read once, as plain dot products.

bool suits_gemv(const Problem& problem) {
  const int64_t few =
      problem.y.is_f32() ? std::min(problem.x.count, problem.y.count) : problem.x.count;
  // Each result costs a sum across lanes, which only a long row repays.
  return problem.x.has_rows() && problem.y.has_rows() && few > 0 && few <= 12 &&
         problem.x.depth >= 24 * few;
}

void multiply_by_gemv(const FerruleContext& context, const Problem& problem) {
  const bool x_is_few = !problem.y.is_f32() || problem.x.count <= problem.y.count;
  const Operand& few = x_is_few ? problem.x : problem.y;
  const Operand& many = x_is_few ? problem.y : problem.x;
  const int64_t few_stride = x_is_few ? problem.y.count : 1;
  const int64_t many_stride = x_is_few ? 1 : problem.y.count;
  const gemm::RowFormat& format = *gemm::kernels_for(context).row_format(many.tensor->dtype);
  const auto run_rows = [&](int64_t batch, Range rows) {
    float* result = problem.result_of(batch) + rows.begin * many_stride;
    for (int64_t i = 0; i < few.count; ++i) {
      for (int64_t j = 0; j < rows.count; ++j) {
        result[i * few_stride + j * many_stride] =
            problem.bias != nullptr ? problem.bias[x_is_few ? rows.begin + j : i] : 0.0F;
      }
    }
    format.gemv({few.rows(batch, {0, few.count}), many.rows(batch, rows), few.depth, result,
                 few_stride, many_stride});
  };
  constexpr int64_t kGrainWork = int64_t{64} * 1024;
  const int64_t grain = round_up(divide_up(kGrainWork, few.count * few.depth), 16);
  parallel_ranges(context, problem.batches * many.count, grain, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const Range rows = Range{0, many.count}.from(begin % many.count, end - begin);
      run_rows(begin / many.count, rows);
      begin += rows.count;
    }
  });
}

/// Roughly the cycles per unit of depth with `left` broadcast and `right` packed.
double cost_of(const gemm::Kernels& kernels, const Operand& left, const Operand& right) {
  const auto packing = [](const Operand& operand) {
    return static_cast<double>(operand.count) *
           ((operand.has_rows() ? 0.3 : 0.1) + (operand.fits_in_cache() ? 0.0 : 0.5));
  };
  const int64_t vectors = divide_up(right.count, kernels.lanes);
  const double per_row = vectors == 1 ? 0.7 : 0.5 * static_cast<double>(vectors);
  return static_cast<double>(left.count) * per_row + packing(right) +
         (left.has_rows() ? 0.0 : packing(left));
}

/// Whether to compute the transposed result, y * x^T. That packs x in place of y, which pays when
/// y is much the larger. It is also how a weight that is not f32 gets widened a few rows at a time.
bool suits_transposed(const gemm::Kernels& kernels, const Problem& problem) {
  const Operand& x = problem.x;
  const Operand& y = problem.y;
  if (!y.is_f32()) return true;
  const double transposition = 0.5 * static_cast<double>(x.count) * static_cast<double>(y.count);
  const double saving = cost_of(kernels, x, y) - cost_of(kernels, y, x);
  return saving * static_cast<double>(x.depth) > transposition;
}

class MatrixProduct final : public gemm::Product {
 public:
  MatrixProduct(const FerruleContext& context, const Problem& problem)
      : kernels_(gemm::kernels_for(context)),
        problem_(problem),
        transposed_(suits_transposed(kernels_, problem)),
        left_(transposed_ ? problem.y : problem.x),
        right_(transposed_ ? problem.x : problem.y) {}

  gemm::Shape shape() const override {
    gemm::Shape shape = {.batches = problem_.batches,
                         .rows = left_.count,
                         .columns = right_.count,
                         .depth = left_.depth,
                         .staged = transposed_};
    if (!left_.is_f32()) shape.packed_left_rows = gemm::kTileRows;
    if (!left_.has_rows()) shape.packed_left_rows = kPackedRows;
    if (streams_right() && !right_.fits_in_cache()) shape.max_block_depth = kStreamedDepth;
    return shape;
  }

  gemm::Left left(const Block& block, const gemm::LeftScratch& scratch) const override {
    if (!left_.is_f32()) return widen_left(block, scratch);
    const float* from = left_.at(block.batch, block.rows.begin, block.depth.begin);
    if (left_.has_rows()) return {from, left_.stride, gemm::kConsecutiveOffsets.data()};
    pack(kernels_, from, left_.stride, left_.depth_stride, block.rows.count, block.depth.count,
         scratch.data, scratch.row_stride);
    return scratch.as_rows();
  }

  gemm::Panels right(const Block& block, const gemm::PanelScratch& scratch) const override {
    if (streams_right() && block.columns.count % kernels_.lanes == 0) {
      return {right_.at(block.batch, block.columns.begin, block.depth.begin), right_.depth_stride,
              kernels_.tile_columns};
    }
    // Either way, the source is read along its memory, a few streams at a time.
    const int64_t step = right_.has_rows() ? block.depth.count : kStreamedDepth;
    gemm::Panels panels{};
    for (int64_t done = 0; done < block.depth.count; done += step) {
      const Range depths = block.depth.from(block.depth.begin + done, step);
      panels = pack_panels(kernels_, block.columns, scratch, [&](Range columns, float* panel) {
        pack(kernels_, right_.at(block.batch, columns.begin, depths.begin), right_.depth_stride,
             right_.stride, depths.count, columns.count, panel + done * scratch.row_stride,
             scratch.row_stride);
      });
    }
    return panels;
  }

  gemm::Result result(int64_t batch) const override {
    if (transposed_) return {.row_bias = problem_.bias};
    return {problem_.result_of(batch), right_.count, nullptr, problem_.bias};
  }

  void store(const Block& block, const float* staged, int64_t stride) const override {
    float* to = problem_.result_of(block.batch) + block.columns.begin * left_.count;
    // Sixteen rows of the result at a time, for the sake of the hardware prefetcher.
    constexpr int64_t kStep = 16;
    for (int64_t done = 0; done < block.columns.count; done += kStep) {
      kernels_.transpose(staged + done, stride, block.rows.count,
                         std::min(kStep, block.columns.count - done),
                         to + done * left_.count + block.rows.begin, left_.count);
    }
  }

 private:
  static constexpr int64_t kPackedRows = 48;  // Whole strips, and whole cache lines.
  static constexpr int64_t kStreamedDepth = 16;

  /// Whether the right operand has the layout of a panel, and is used too seldom to be packed.
  bool streams_right() const { return right_.stride == 1 && left_.count <= 2 * gemm::kTileRows; }

  gemm::Left widen_left(const Block& block, const gemm::LeftScratch& scratch) const {
    const gemm::RowFormat& format = *kernels_.row_format(left_.tensor->dtype);
    const gemm::Rows rows = left_.rows(block.batch, block.rows);
    for (int64_t row = 0; row < rows.count; ++row) {
      format.widen(static_cast<const char*>(rows.data) + row * rows.byte_stride, block.depth.begin,
                   block.depth.count, scratch.data + row * scratch.row_stride);
    }
    return scratch.as_rows();
  }

  const gemm::Kernels& kernels_;
  const Problem& problem_;
  bool transposed_;
  const Operand& left_;
  const Operand& right_;
};

bool has_bit_weight(const FerruleCall& call) { return call.inputs[1].dtype == FERRULE_BITS; }

bool supports_product(const FerruleContext& context, const FerruleCall& call,
                      uint64_t& workspace_bytes) {
  if (quant::is_quantized(call.inputs[1].dtype)) {
    return call.op == FERRULE_OP_LINEAR && quant::supports_linear(context, call, workspace_bytes);
  }
  if (!is_contiguous_f32(call.outputs[0])) return false;
  if (call.input_count > 2 && !is_contiguous_f32(call.inputs[2])) return false;
  if (has_bit_weight(call))
    return context.kernels.bit_linear.supports(context, call, workspace_bytes);
  const Problem problem = problem_of(call);
  const Operand& weight = problem.y;
  if (!problem.x.is_f32() || weight.tensor->layout != 0) return false;
  if (!weight.is_f32() && !weight.has_rows()) return false;
  if (gemm::kernels_for(context).row_format(weight.tensor->dtype) == nullptr) return false;
  if (!suits_gemv(problem)) {
    workspace_bytes = gemm::workspace_bytes(context, MatrixProduct(context, problem).shape());
  }
  return true;
}

FerruleStatus run_product(const FerruleContext& context, const FerruleCall& call) {
  if (quant::is_quantized(call.inputs[1].dtype)) return quant::run_linear(context, call);
  if (has_bit_weight(call)) return context.kernels.bit_linear.run(context, call);
  const Problem problem = problem_of(call);
  if (suits_gemv(problem)) {
    multiply_by_gemv(context, problem);
  } else {
    gemm::multiply(context, MatrixProduct(context, problem), call.workspace);
  }
  return FERRULE_OK;
}

const Registrar kRegistrar([](KernelTable& kernels, int64_t /*allowed_targets*/) {
  kernels[FERRULE_OP_MATMUL] = {supports_product, run_product};
  kernels[FERRULE_OP_LINEAR] = {supports_product, run_product};
});

}  // namespace
}  // namespace ferrule::highway
