// linear on a block type with few rows, whose x has been through round_rows.comp. A step is a pair
// of groups. Levels multiply as integers, and each group's scales apply once, to its sum.
#include "gemm/matrix.glsl"
#include "quant/blocks.glsl"

PARAMETERS {
  Product product;  // x.data is the levels
  Address x_scales;
  Address codebook;
  uint lanes;
  uint steps;
};

#include "gemm/matvec.glsl"

/// Of four signed bytes in each word.
int dot_bytes(uint a, uint b);

struct RoundedGroup {
  uvec4 levels;
  float step;
  float total;
};

RoundedGroup load_x(uint row, uint group) {
  const uint index = 2 * steps * row + group;
  const vec2 scales = uintBitsToFloat(load64(at(x_scales, 8 * index)));
  return RoundedGroup(load128(at(product.x.data, 16 * index)), scales.x, scales.y);
}

float add_group(float sum, Group weight, RoundedGroup x) {
  int whole = 0;
  [[unroll]] for (uint i = 0; i < 4; ++i) whole += dot_bytes(weight.levels[i], x.levels[i]);
  float levels = float(whole);
  if (zero_level() != 0) levels -= float(zero_level()) * x.total;
  float term = weight.step * levels;
  if (has_offsets()) term += weight.offset * x.total;
  return fma(term, x.step, sum);
}

void accumulate(uint step) {
  Pair weights[4];
  [[unroll]] for (uint j = 0; j < 4; ++j) weights[j] = decode_pair(weight_rows[j], step, codebook);
  const uvec2 groups = groups_of(step);
  [[unroll]] for (uint i = 0; i < kRows; ++i) {
    if (i >= row_count) continue;
    const RoundedGroup first = load_x(first_row + i, groups.x);
    const RoundedGroup second = load_x(first_row + i, groups.y);
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      sums[i][j] = add_group(add_group(sums[i][j], weights[j].first, first), weights[j].second, second);
    }
  }
}
