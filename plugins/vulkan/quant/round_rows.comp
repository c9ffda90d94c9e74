#version 460
// Rounds x [rows, depth] to 8 bits for quantized_matvec.glsl, a group of 16 in each thread.
// It writes 16 levels for each group, and apart from them its step and the sum of its levels.
#include "glsl/kernel.glsl"
#include "gemm/matrix.glsl"

layout(constant_id = 0) const bool kIsPacked = false;

PARAMETERS {
  Matrix x;
  Address levels;
  Address scales;
  uint rows;
  uint groups;  // in a row
};

void main() {
  const uint index = global_index();
  if (index >= rows * groups) return;
  vec4 values[4];
  uvec4 largest = uvec4(0);
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    values[i] = load_floats(row_of(x, index / groups), x.column, index % groups * 16 + 4 * i,
                            16 * groups, FERRULE_F32, kIsPacked);
    largest = max(largest, floatBitsToUint(values[i]) & ~kSignBit);
  }
  // Compared as bits, a NaN is largest, and so reaches the results through the step.
  const float step = uintBitsToFloat(max(max(largest.x, largest.y), max(largest.z, largest.w))) / 127;
  const float kSmallestNormal = 1.17549435e-38;
  const float inverse = 1 / max(step, kSmallestNormal);
  uvec4 words = uvec4(0);
  vec4 total = vec4(0);
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    const vec4 rounded = roundEven(values[i] * inverse);
    const uvec4 bytes = (uvec4(ivec4(rounded)) & 255u) << uvec4(0, 8, 16, 24);
    words[i] = bytes.x | bytes.y | bytes.z | bytes.w;
    total += rounded;
  }
  store128(at(levels, 16 * index), words);
  store64(at(scales, 8 * index), floatBitsToUint(vec2(step, total.x + total.y + total.z + total.w)));
}
