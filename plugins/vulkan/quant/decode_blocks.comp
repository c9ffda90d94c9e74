#version 460
// cast from a block type. Four threads share a pair, and each writes a quad of both its groups.
#include "glsl/kernel.glsl"
#include "glsl/walk.glsl"
#include "quant/blocks.glsl"

layout(constant_id = 0) const uint kYType = 0;

PARAMETERS {
  Walk rows;
  Address x;
  Address y;
  Stride y_stride;
  Address codebook;
  uint pairs;  // in a row
};

/// The two least steps of mxfp4 are denormal, and a device may flush them. A denormal's bits count
/// units of 2^-149, so integers give the product exactly.
vec4 values_of_denormal_step(Group group, uint word) {
  const ivec4 levels = signed_bytes(group.levels[word]);
  const uvec4 units = uvec4(abs(levels)) * floatBitsToUint(group.step);
  const uvec4 normal = floatBitsToUint(vec4(units)) - (149u << 23);
  const uvec4 magnitudes = mix(normal, units, lessThan(units, uvec4(1u << 23)));
  return uintBitsToFloat(magnitudes | uvec4(levels) & kSignBit);
}

void store_quad(Address row, uint index, Group group, uint word) {
  const bool is_denormal = kBlockType == FERRULE_MXFP4 && floatBitsToUint(group.step) < 1u << 23;
  const vec4 values = is_denormal ? values_of_denormal_step(group, word) : values_of(group, word);
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    store_float(at(row, 16 * index + 4 * word + i, y_stride), kYType, values[i]);
  }
}

void main() {
  const uint row = global_index() / 4 / pairs;
  const uint index = global_index() / 4 % pairs;
  if (row >= rows.count) return;
  Address starts[2] = {x, y};
  SEEK(starts, rows, row)
  const Pair pair = decode_pair(starts[0], index, codebook);
  store_quad(starts[1], groups_of(index).x, pair.first, global_index() % 4);
  store_quad(starts[1], groups_of(index).y, pair.second, global_index() % 4);
}
