#version 460
// linear on a block type with many rows. A stage is one pair of groups of each weight row, decoded
// into shared memory, and x is read in the order of those groups. Nothing is rounded.
#include "glsl/kernel.glsl"
#include "gemm/matrix.glsl"
#include "gemm/tiling.glsl"
#include "quant/blocks.glsl"

layout(constant_id = 0) const bool kXIsPacked = false;

PARAMETERS {
  Product product;
  Tiling tiling;
  Address codebook;
};

#define RIGHT_IS_QUANTIZED
#include "gemm/tiles.glsl"

void select_batch(uint batch) {}

uvec4 load_left(uint row, uint k) {
  const uvec2 groups = groups_of(k / 32);
  const uint first = 16 * (k % 32 < 16 ? groups.x : groups.y) + k % 16;
  return load_quad(row_of(product.x, row), product.x.column, first, product.depth, FERRULE_F32,
                   kXIsPacked);
}

Pair load_right(uint column, uint pair) {
  return decode_pair(row_of(product.weight, column), pair, codebook);
}

float add_product(float sum, uvec4 left, uvec4 right) {
  return add_dot(sum, uintBitsToFloat(left), uintBitsToFloat(right));
}

void store_result(uint row, uint column, float sum) {
  store_sum(product, row, column, FERRULE_F32, sum);
}
