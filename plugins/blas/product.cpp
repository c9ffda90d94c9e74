#include "product.hpp"

#include <cblas.h>

#include <algorithm>
#include <climits>
#include <span>

#include "threads.hpp"

namespace blas {
namespace {

// Tiles do not depend on the thread count, so neither do the results.
constexpr int64_t kTileRows = 256;
constexpr int64_t kTileColumns = 256;

struct Axis {
  int64_t extent;
  int64_t stride;
};

/// BLAS takes lines of adjacent elements that do not overlap, and counts in int.
std::optional<int> leading_dimension(Axis across, Axis along) {
  const int64_t least = std::max<int64_t>(along.extent, 1);
  const int64_t leading = across.extent > 1 ? across.stride : least;
  if (along.extent > 1 && along.stride != 1) return std::nullopt;
  if (leading < least || leading > INT_MAX || across.extent > INT_MAX) return std::nullopt;
  return static_cast<int>(leading);
}

std::optional<Matrix> as_matrix(const FerruleTensor& tensor) {
  if (ferrule_element_count(&tensor) == 0) return Matrix{&tensor, false, 1};
  const Axis rows{tensor.shape[tensor.rank - 2], tensor.strides[tensor.rank - 2]};
  const Axis columns{tensor.shape[tensor.rank - 1], tensor.strides[tensor.rank - 1]};
  if (const auto leading = leading_dimension(rows, columns)) {
    return Matrix{&tensor, false, *leading};
  }
  if (const auto leading = leading_dimension(columns, rows)) return Matrix{&tensor, true, *leading};
  return std::nullopt;
}

int64_t tiles_over(int64_t extent, int64_t tile) { return (extent + tile - 1) / tile; }

CBLAS_TRANSPOSE operation(bool transposed) { return transposed ? CblasTrans : CblasNoTrans; }

struct Tile {
  int64_t batch;
  int64_t row;
  int64_t column;
  int rows;
  int columns;
};

Tile tile_at(const Product& product, int64_t index) {
  const int64_t across = tiles_over(product.columns, kTileColumns);
  const int64_t down = tiles_over(product.rows, kTileRows);
  const int64_t row = index / across % down * kTileRows;
  const int64_t column = index % across * kTileColumns;
  return {.batch = index / across / down,
          .row = row,
          .column = column,
          .rows = static_cast<int>(std::min(kTileRows, product.rows - row)),
          .columns = static_cast<int>(std::min(kTileColumns, product.columns - column))};
}

void write_bias(const Product& product, const Tile& tile) {
  float* first = product.output.at(tile.batch, tile.row, tile.column);
  if (product.bias == nullptr) {
    std::fill_n(first, tile.columns, 0.0F);
  } else {
    const auto* bias = static_cast<const float*>(ferrule_data(product.bias));
    for (int column = 0; column < tile.columns; ++column) {
      first[column] = bias[(tile.column + column) * product.bias->strides[0]];
    }
  }
  for (int64_t row = 1; row < tile.rows; ++row) {
    std::copy_n(first, tile.columns, first + row * product.output.leading);
  }
}

void add_product(const Product& product, const Tile& tile) {
  const Matrix& left = product.left;
  const Matrix& right = product.right;
  const float* left_data = left.at(tile.batch, tile.row, 0);
  const float* right_data = right.at(tile.batch, 0, tile.column);
  float* output_data = product.output.at(tile.batch, tile.row, tile.column);
  const int depth = static_cast<int>(product.depth);

  const auto permit = enter_openblas();
  if (tile.rows == 1) {
    // sgemm would repack the whole right operand for the sake of one row.
    cblas_sgemv(CblasRowMajor, operation(!right.transposed),
                right.transposed ? tile.columns : depth, right.transposed ? depth : tile.columns, 1,
                right_data, right.leading, left_data, left.transposed ? left.leading : 1, 1,
                output_data, 1);
  } else {
    cblas_sgemm(CblasRowMajor, operation(left.transposed), operation(right.transposed), tile.rows,
                tile.columns, depth, 1, left_data, left.leading, right_data, right.leading, 1,
                output_data, product.output.leading);
  }
}

void compute_tile(void* argument, uint64_t index, uint32_t /*worker*/) {
  const Product& product = *static_cast<const Product*>(argument);
  const Tile tile = tile_at(product, static_cast<int64_t>(index));
  write_bias(product, tile);
  if (product.depth > 0) add_product(product, tile);
}

}  // namespace

float* Matrix::at(int64_t batch, int64_t row, int64_t column) const {
  int64_t offset = transposed ? column * leading + row : row * leading + column;
  for (int dim = tensor->rank - 3; dim >= 0; --dim) {
    offset += batch % tensor->shape[dim] * tensor->strides[dim];
    batch /= tensor->shape[dim];
  }
  return static_cast<float*>(ferrule_data(tensor)) + offset;
}

std::optional<Product> describe(const FerruleCall& call) {
  const auto is_f32 = [](const FerruleTensor& tensor) {
    return tensor.dtype == FERRULE_F32 && tensor.layout == 0;
  };
  const FerruleTensor& result = call.outputs[0];
  if (!is_f32(result) || !std::ranges::all_of(std::span(call.inputs, call.input_count), is_f32)) {
    return std::nullopt;
  }
  const auto left = as_matrix(call.inputs[0]);
  auto right = as_matrix(call.inputs[1]);
  const auto output = as_matrix(result);
  if (!left || !right || !output || output->transposed) return std::nullopt;
  if (call.op == FERRULE_OP_LINEAR) right->transposed = !right->transposed;

  const int64_t rows = result.shape[result.rank - 2];
  const int64_t columns = result.shape[result.rank - 1];
  const int64_t elements = ferrule_element_count(&result);
  return Product{.left = *left,
                 .right = *right,
                 .output = *output,
                 .bias = call.input_count > 2 ? &call.inputs[2] : nullptr,
                 .batches = elements == 0 ? 0 : elements / rows / columns,
                 .rows = rows,
                 .columns = columns,
                 .depth = call.inputs[0].shape[result.rank - 1]};
}

void multiply(Product product, const FerruleHost& host) {
  const int64_t tiles = product.batches * tiles_over(product.rows, kTileRows) *
                        tiles_over(product.columns, kTileColumns);
  const SingleThreaded single_threaded;
  host.parallel_for(host.pool, tiles, compute_tile, &product);
}

}  // namespace blas
