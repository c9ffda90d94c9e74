// Strided matrices, read four elements of a row at a time. matrix.hpp has the same structs.
#ifndef MATRIX_GLSL
#define MATRIX_GLSL

struct Matrix {
  Address data;
  Stride row;
  Stride column;
};

/// y [rows, columns] = x [rows, depth] * weight [columns, depth]^T + bias
struct Product {
  Matrix x;
  Matrix weight;
  Matrix bias;
  Matrix y;
  uint rows;
  uint columns;
  uint depth;
  bool has_bias;
};

Address row_of(Matrix matrix, uint row) { return at(matrix.data, row, matrix.row); }

Address element_of(Matrix matrix, uint row, uint column) {
  return at(row_of(matrix, row), column, matrix.column);
}

/// Four 16-bit floats, as the bits of f32.
uvec4 widen_quad(uvec2 words, uint dtype) {
  if (dtype == FERRULE_BF16) return words.xxyy << uvec4(16, 0, 16, 0) & 0xffff0000u;
  return floatBitsToUint(vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y)));
}

/// Elements `first` to `first + 3` of a row, widened to 32 bits, and 0 from `size` on. A row is
/// packed if each such quad is contiguous, whole and aligned, and so takes one load.
uvec4 load_quad(Address row, Stride stride, uint first, uint size, uint dtype, bool is_packed) {
  uvec4 quad = uvec4(0);
  if (is_packed) {
    const Address address = at(row, first, size_of(dtype));
    if (first < size) {
      quad = size_of(dtype) == 4 ? load128(address) : widen_quad(load64(address), dtype);
    }
    return quad;
  }
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    if (first + i < size) quad[i] = widen(load_bits(at(row, first + i, stride), dtype), dtype);
  }
  return quad;
}

vec4 load_floats(Address row, Stride stride, uint first, uint size, uint dtype, bool is_packed) {
  return uintBitsToFloat(load_quad(row, stride, first, size, dtype, is_packed));
}

/// sum + dot(a, b), as a chain of four multiply-adds.
float add_dot(float sum, vec4 a, vec4 b) {
  return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum))));
}

void store_sum(Product product, uint row, uint column, uint dtype, float sum) {
  if (product.has_bias) sum += load_float(element_of(product.bias, 0, column), dtype);
  store_float(element_of(product.y, row, column), dtype, sum);
}

#endif
