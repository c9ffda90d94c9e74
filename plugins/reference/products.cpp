// Matrix products.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "blocks.hpp"
#include "kernels.hpp"

namespace reference::kernels {
namespace {

/// Weight rows are decoded this many at a time: a large weight is never held decoded in full, and
/// the processor has independent sums to work on.
constexpr int64_t kPanelWidth = 16;

/// One number for each weight row of a panel.
using Lanes = std::array<double, kPanelWidth>;

/// For each lane, the sum over k of x[k] * panel[k], in the order of k.
Lanes dot_products(const std::vector<float>& x, const std::vector<Lanes>& panel) {
  Lanes sums{};
  for (size_t k = 0; k < x.size(); ++k) {
    const double factor = x[k];
    for (int64_t lane = 0; lane < kPanelWidth; ++lane) sums[lane] += factor * panel[k][lane];
  }
  return sums;
}

/// `clear_bit` is what a 0 stands for, if the row is bits.
void decode_row(const Line& row, float clear_bit, std::vector<float>& values) {
  if (row.dtype == FERRULE_BITS) {
    decode_bits(row, clear_bit, 1, values);
  } else {
    decode_line(row, values);
  }
}

/// output [m, n] = input [m, k] * weight [n, k]^T + bias [n]
void multiply(const View& input, const View& weight, const std::vector<float>& bias,
              const View& output) {
  const int64_t rows = output.shape[0];
  const int64_t columns = output.shape[1];
  std::vector<std::vector<float>> input_rows(rows);
  for (int64_t row = 0; row < rows; ++row) decode_row(input.row({row}), 0, input_rows[row]);

  std::vector<float> weight_row;
  std::vector<Lanes> panel(input.shape[1]);
  for (int64_t first = 0; first < columns; first += kPanelWidth) {
    const int64_t width = std::min(kPanelWidth, columns - first);
    for (int64_t lane = 0; lane < width; ++lane) {
      decode_row(weight.row({first + lane}), -1, weight_row);
      for (size_t k = 0; k < panel.size(); ++k) panel[k][lane] = weight_row[k];
    }
    for (int64_t row = 0; row < rows; ++row) {
      const Lanes sums = dot_products(input_rows[row], panel);
      const Line y = output.row({row});
      for (int64_t lane = 0; lane < width; ++lane) {
        y.write(first + lane, sums[lane] + (bias.empty() ? 0 : bias[first + lane]));
      }
    }
  }
}

View transposed(View matrix) {
  std::swap(matrix.shape[0], matrix.shape[1]);
  std::swap(matrix.byte_strides[0], matrix.byte_strides[1]);
  return matrix;
}

}  // namespace

void matmul(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  const View a = call.input(0);
  const View b = call.input(1);
  const View output = call.output();
  const int64_t batch_rank = output.rank - 2;
  const int64_t matrix_dims = int64_t{0b11} << batch_rank;
  for_each_position(output.shape, batch_rank, [&](const Coordinates& batch) {
    multiply(a.slice(batch, matrix_dims), transposed(b.slice(batch, matrix_dims)), {},
             output.slice(batch, matrix_dims));
  });
}

void linear(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  const auto bias = call.has_input(2) ? read_floats(call.input(2)) : std::vector<float>();
  multiply(call.input(0), call.input(1), bias, call.output());
}

}  // namespace reference::kernels
