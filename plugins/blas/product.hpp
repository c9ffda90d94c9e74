#pragma once

#include <cstdint>
#include <optional>

#include "ferrule/plugin.h"

namespace blas {

/// The last two dimensions of a tensor, in the terms of a row-major BLAS call.
struct Matrix {
  const FerruleTensor* tensor;
  bool transposed;
  /// The distance between stored rows.
  int leading;

  /// An element of the matrix at a row-major position among the batch dimensions.
  float* at(int64_t batch, int64_t row, int64_t column) const;
};

/// output [..., rows, columns] = left [..., rows, depth] * right [..., depth, columns] + bias
struct Product {
  Matrix left;
  Matrix right;
  Matrix output;
  /// May be null.
  const FerruleTensor* bias;
  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

/// A call of matmul or linear, or nothing if BLAS cannot take its operands where they lie.
std::optional<Product> describe(const FerruleCall& call);

void multiply(Product product, const FerruleHost& host);

}  // namespace blas
