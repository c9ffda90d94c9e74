#version 460
// matmul, and linear on floats or bits with many rows.
#include "glsl/kernel.glsl"
#include "gemm/matrix.glsl"
#include "gemm/tiling.glsl"
#include "glsl/walk.glsl"

// If both factors are bits, they arrive as i32 words, and the depth counts those.
layout(constant_id = 0) const uint kXType = 0;
layout(constant_id = 1) const uint kWeightType = 0;
layout(constant_id = 2) const uint kYType = 0;
layout(constant_id = 3) const bool kXIsPacked = false;
layout(constant_id = 4) const bool kWeightIsPacked = false;

PARAMETERS {
  Product product;
  Tiling tiling;
  Walk batches;
};

#include "gemm/tiles.glsl"

Product selected;

void select_batch(uint batch) {
  Address starts[3] = {product.x.data, product.weight.data, product.y.data};
  SEEK(starts, batches, batch)
  selected = product;
  selected.x.data = starts[0];
  selected.weight.data = starts[1];
  selected.y.data = starts[2];
}

uvec4 load_left(uint row, uint k) {
  return load_quad(row_of(selected.x, row), selected.x.column, k, selected.depth, kXType, kXIsPacked);
}

uvec4 load_right(uint column, uint k) {
  const Address line = row_of(selected.weight, column);
  if (kWeightType != FERRULE_BITS) {
    return load_quad(line, selected.weight.column, k, selected.depth, kWeightType, kWeightIsPacked);
  }
  // A set bit clears the sign of -1. Past the depth, x is 0.
  const uint bits = k < product.depth ? load8(at(line, k / 8)) >> k % 8 : 0;
  return uvec4(bits) << uvec4(31, 30, 29, 28) & kSignBit ^ floatBitsToUint(-1.0);
}

int count_bits(uvec4 words) {
  const ivec4 counts = bitCount(words);
  return counts.x + counts.y + counts.z + counts.w;
}

float add_product(float sum, uvec4 left, uvec4 right) {
  // Each set bit of x adds 1 where the weight's is set, and -1 elsewhere.
  if (kXType == FERRULE_I32) return sum + float(2 * count_bits(left & right) - count_bits(left));
  return add_dot(sum, uintBitsToFloat(left), uintBitsToFloat(right));
}

void store_result(uint row, uint column, float sum) {
  store_sum(selected, row, column, kYType, sum);
}
