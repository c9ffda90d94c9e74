// The host's side of matrix.glsl.
#pragma once

#include "common/tensors.hpp"

namespace vulkan {

struct Matrix {
  Address data = 0;
  Stride row = 0;
  Stride column = 0;
};

/// The last two dimensions of a tensor that starts at `address`.
inline Matrix matrix_of(const FerruleTensor& tensor, Address address) {
  return {address, tensor.rank > 1 ? stride(tensor, tensor.rank - 2) : 0,
          stride(tensor, tensor.rank - 1)};
}

/// Whether each row is contiguous, and is whole and aligned runs of `run` elements.
inline bool is_packed(const FerruleTensor& tensor, Address address, int64_t run = 4) {
  const int last = tensor.rank - 1;
  for (int dim = 0; dim < last; ++dim) address |= stride(tensor, dim);
  return tensor.strides[last] == 1 && tensor.shape[last] % run == 0 &&
         address % (run * ferrule_block_bytes(tensor.dtype)) == 0;
}

struct Product {
  Matrix x;
  Matrix weight;
  Matrix bias;
  Matrix y;
  uint32_t rows;
  uint32_t columns;
  uint32_t depth;
  uint32_t has_bias;
};

/// y [..., rows, columns] = x [..., rows, depth] * weight [..., columns, depth]^T + bias [columns]
struct Factors {
  FerruleTensor x;
  FerruleTensor weight;
  const FerruleTensor* bias;  // or null
  FerruleTensor y;

  int64_t rows() const { return y.shape[y.rank - 2]; }
  int64_t columns() const { return y.shape[y.rank - 1]; }
  int64_t depth() const { return x.shape[x.rank - 1]; }
  double work() const {
    return static_cast<double>(ferrule_element_count(&y)) * static_cast<double>(depth() + 1);
  }

  /// For the next dispatch.
  Product bind(Encoder& encoder) const {
    return {.x = matrix_of(x, encoder.read(x)),
            .weight = matrix_of(weight, encoder.read(weight)),
            .bias = bias != nullptr ? matrix_of(*bias, encoder.read(*bias)) : Matrix{},
            .y = matrix_of(y, encoder.write(y)),
            .rows = static_cast<uint32_t>(rows()),
            .columns = static_cast<uint32_t>(columns()),
            .depth = static_cast<uint32_t>(depth()),
            .has_bias = bias != nullptr};
  }
};

inline Factors factors_of_linear(const Encoder& encoder) {
  return {encoder.input(0), encoder.input(1), encoder.has_input(2) ? &encoder.input(2) : nullptr,
          encoder.output()};
}

}  // namespace vulkan
