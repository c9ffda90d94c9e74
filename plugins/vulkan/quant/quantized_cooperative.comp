#version 460
// linear on a block type with many rows, on cooperative matrices. A workgroup is four subgroups,
// and each keeps one quarter of a tile of 64 x 64 sums.
//
// A stage is one pair of groups of 64 rows of x and of 64 rows of the weight. These 128 lines pass
// through shared memory as f16, whose 11 bits are more than the 8 that x may be rounded to. Its
// range is too small, so each line of each stage has a scale, which applies to the stage's sums.
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#include "glsl/kernel.glsl"
#include "gemm/matrix.glsl"
#include "quant/blocks.glsl"

layout(constant_id = 0) const bool kXIsPacked = false;
// The device multiplies [kM, kK] by [kK, kN].
layout(constant_id = 1) const uint kM = 16;
layout(constant_id = 2) const uint kN = 16;
layout(constant_id = 3) const uint kK = 16;

PARAMETERS {
  Product product;
  Address codebook;
};

#define Left coopmat<float16_t, gl_ScopeSubgroup, kM, kK, gl_MatrixUseA>
#define Right coopmat<float16_t, gl_ScopeSubgroup, kK, kN, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, kM, kN, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor

const uint kTile = 64;
const uint kQuarter = kTile / 2;
const uint kDown = kQuarter / kM;
const uint kAcross = kQuarter / kN;
const uint kSteps = 32 / kK;
const uint kLineWords = 5;  // 32 halves, and a gap that spreads the lines over the banks

shared uvec4 words[kTile * kTile / 4];  // the lines, and in the end the sums
shared float scales[2 * kTile];

Sums sums[kDown][kAcross];

/// Lines past the edge repeat the last one, and their sums are dropped.
void stage(uint line, uvec2 corner, uint pair) {
  vec4 quads[8];
  if (line < kTile) {
    const Address row = row_of(product.x, min(corner.x + line, product.rows - 1));
    [[unroll]] for (uint i = 0; i < 8; ++i) {
      quads[i] = load_floats(row, product.x.column, 16 * groups_of(pair)[i / 4] + 4 * (i % 4),
                             product.depth, FERRULE_F32, kXIsPacked);
    }
  } else {
    const uint column = min(corner.y + line - kTile, product.columns - 1);
    const Pair weights = decode_pair(row_of(product.weight, column), pair, codebook);
    [[unroll]] for (uint i = 0; i < 8; ++i) {
      quads[i] = values_of(i < 4 ? weights.first : weights.second, i % 4);
    }
  }

  // A power of two brings the largest magnitude to between 2^14 and 2^15.
  uvec4 largest = uvec4(15 << 23);
  [[unroll]] for (uint i = 0; i < 8; ++i) {
    largest = max(largest, floatBitsToUint(quads[i]) & ~kSignBit);
  }
  const uint exponent = (max(max(largest.x, largest.y), max(largest.z, largest.w)) >> 23) - 14;
  const float inverse = uintBitsToFloat(254 - exponent << 23);
  scales[line] = uintBitsToFloat(exponent << 23);
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    const vec4 a = quads[2 * i] * inverse;
    const vec4 b = quads[2 * i + 1] * inverse;
    words[line * kLineWords + i] =
        uvec4(packHalf2x16(a.xy), packHalf2x16(a.zw), packHalf2x16(b.xy), packHalf2x16(b.zw));
  }
}

void multiply(uvec2 quarter) {
  [[unroll]] for (uint i = 0; i < kDown; ++i) {
    const uint row = quarter.x + i * kM;
    Left left[kSteps];
    [[unroll]] for (uint k = 0; k < kSteps; ++k) {
      coopMatLoad(left[k], words, row * kLineWords + k * kK / 8, kLineWords, BY_ROWS);
    }
    // A stride of 0 repeats a vector over the whole matrix.
    Sums row_scales;
    coopMatLoad(row_scales, scales, row, 0, BY_COLUMNS);
    [[unroll]] for (uint j = 0; j < kAcross; ++j) {
      const uint column = kTile + quarter.y + j * kN;
      Sums part = Sums(0);
      [[unroll]] for (uint k = 0; k < kSteps; ++k) {
        Right right;
        coopMatLoad(right, words, column * kLineWords + k * kK / 8, kLineWords, BY_COLUMNS);
        part = coopMatMulAdd(left[k], right, part);
      }
      Sums column_scales;
      coopMatLoad(column_scales, scales, column, 0, BY_ROWS);
      sums[i][j] += part * column_scales * row_scales;
    }
  }
}

void main() {
  // Neighbouring workgroups share their columns, so that a weight leaves memory once.
  const uint row_tiles = (product.rows + kTile - 1) / kTile;
  const uvec2 corner = kTile * uvec2(group_index() % row_tiles, group_index() / row_tiles);
  const uvec2 quarter = kQuarter * uvec2(gl_SubgroupID / 2, gl_SubgroupID % 2);

  [[unroll]] for (uint i = 0; i < kDown; ++i) {
    [[unroll]] for (uint j = 0; j < kAcross; ++j) sums[i][j] = Sums(0);
  }
  for (uint pair = 0; pair < product.depth / 32; ++pair) {
    for (uint line = local_index(); line < 2 * kTile; line += kThreads) stage(line, corner, pair);
    barrier();
    multiply(quarter);
    barrier();
  }

  [[unroll]] for (uint i = 0; i < kDown; ++i) {
    [[unroll]] for (uint j = 0; j < kAcross; ++j) {
      const uint first = (quarter.x + i * kM) * kTile + quarter.y + j * kN;
      coopMatStore(sums[i][j], words, first / 4, kTile / 4, BY_ROWS);
    }
  }
  barrier();
  for (uint i = local_index(); i < kTile * kTile; i += kThreads) {
    const uvec2 place = corner + uvec2(i / kTile, i % kTile);
    if (place.x >= product.rows || place.y >= product.columns) continue;
    store_sum(product, place.x, place.y, FERRULE_F32, uintBitsToFloat(words[i / 4][i % 4]));
  }
}
