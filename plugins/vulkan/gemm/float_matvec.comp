#version 460
// linear on floats with few rows. A step is 16 bytes of a packed weight, and else four elements.
#include "glsl/kernel.glsl"
#include "gemm/matrix.glsl"

layout(constant_id = 0) const uint kXType = 0;
layout(constant_id = 1) const uint kWeightType = 0;
layout(constant_id = 2) const bool kIsPacked = false;  // both factors
layout(constant_id = 3) const uint kStepQuads = 1;

PARAMETERS {
  Product product;
  uint lanes;
  uint steps;
};

#include "gemm/matvec.glsl"

void accumulate(uint step) {
  const uint k = 4 * kStepQuads * step;
  vec4 weights[4][2];
  [[unroll]] for (uint j = 0; j < 4; ++j) {
    if (kStepQuads == 2) {
      const uvec4 words = load128(at(weight_rows[j], 16 * step));
      weights[j][0] = uintBitsToFloat(widen_quad(words.xy, kWeightType));
      weights[j][1] = uintBitsToFloat(widen_quad(words.zw, kWeightType));
    } else {
      weights[j][0] = load_floats(weight_rows[j], product.weight.column, k, product.depth,
                                  kWeightType, kIsPacked);
    }
  }
  [[unroll]] for (uint i = 0; i < kRows; ++i) {
    if (i >= row_count) continue;
    [[unroll]] for (uint quad = 0; quad < kStepQuads; ++quad) {
      const vec4 x = load_floats(row_of(product.x, first_row + i), product.x.column, k + 4 * quad,
                                 product.depth, kXType, kIsPacked);
      [[unroll]] for (uint j = 0; j < 4; ++j) sums[i][j] = add_dot(sums[i][j], x, weights[j][quad]);
    }
  }
}
