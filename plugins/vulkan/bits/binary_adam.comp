#version 460
// The gradient dy^T (x - offset) as a tiled product, whose sums go straight into Adam's update and
// are never stored. Its rows are the units, its columns the inputs, and its depth the samples.
#include "glsl/kernel.glsl"
#include "gemm/matrix.glsl"
#include "gemm/tiling.glsl"
#include "optim/adam.glsl"

layout(constant_id = 0) const uint kXType = 0;

PARAMETERS {
  Matrix dy;
  Matrix x;
  Matrix offsets;
  Matrix state[3];  // the weights, and their two moments
  Tiling tiling;
  Adam adam;
};

#include "gemm/tiles.glsl"

vec2 factors;
bool has_factors;

void select_batch(uint batch) { has_factors = adam_factors(adam, factors); }

uvec4 load_left(uint unit, uint k) {
  return load_quad(element_of(dy, 0, unit), dy.row, k, tiling.depth, FERRULE_F32, false);
}

// Past the depth, dy is 0.
uvec4 load_right(uint column, uint k) {
  vec4 values;
  if (kXType == FERRULE_BITS) {
    const uvec4 bytes = load_quad(at(x.data, column / 8), x.row, k, tiling.depth, FERRULE_U8, false);
    values = vec4(bytes >> column % 8 & 1u);
  } else {
    values = load_floats(element_of(x, 0, column), x.row, k, tiling.depth, FERRULE_F32, false);
  }
  return floatBitsToUint(values - load_float(element_of(offsets, 0, column), FERRULE_F32));
}

float add_product(float sum, uvec4 left, uvec4 right) {
  return add_dot(sum, uintBitsToFloat(left), uintBitsToFloat(right));
}

void store_result(uint unit, uint column, float gradient) {
  if (!has_factors) return;
  float values[3];
  [[unroll]] for (uint i = 0; i < 3; ++i) {
    values[i] = load_float(element_of(state[i], unit, column), FERRULE_F32);
  }
  adam_update(adam, factors, gradient, values[0], values[1], values[2]);
  if (!is_nan(values[0])) values[0] = clamp(values[0], -1, 1);
  [[unroll]] for (uint i = 0; i < 3; ++i) {
    store_float(element_of(state[i], unit, column), FERRULE_F32, values[i]);
  }
}
