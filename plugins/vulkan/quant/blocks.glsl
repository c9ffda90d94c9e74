// Every GGUF block type, behind one function. A row is groups of 16 elements, and is decoded a pair
// of groups at a time: 32 elements, from about 16 bytes. blocks.hpp sets the constants.
#ifndef BLOCKS_GLSL
#define BLOCKS_GLSL

layout(constant_id = 12) const uint kBlockType = FERRULE_Q4_0;
layout(constant_id = 13) const uint kBlockBytes = 18;
layout(constant_id = 14) const uint kBlockPairs = 1;
layout(constant_id = 15) const uint kBlockAlignment = 1;

#include "quant/fields.glsl"
#include "quant/grids.glsl"
#include "quant/levels.glsl"
#include "quant/uniform.glsl"

/// The level that stands for 0. Subtracting it from a sum is cheaper than from each byte.
int zero_level() {
  switch (kBlockType) {
    case FERRULE_Q4_0: return 8;
    case FERRULE_Q5_0: return 16;
    case FERRULE_Q3_K: return 4;
    case FERRULE_Q6_K: return 32;
    case FERRULE_IQ1_M:
    case FERRULE_IQ1_S: return 9;
    case FERRULE_TQ1_0:
    case FERRULE_TQ2_0: return 1;
    default: return 0;
  }
}

bool has_offsets() {
  return kBlockType == FERRULE_Q4_1 || kBlockType == FERRULE_Q5_1 || kBlockType == FERRULE_Q2_K ||
         kBlockType == FERRULE_Q4_K || kBlockType == FERRULE_Q5_K;
}

/// Which groups of the row a pair holds.
uvec2 groups_of(uint pair) {
  const bool has_runs_of_32 = kBlockType >= FERRULE_Q2_K && kBlockType <= FERRULE_Q5_K ||
                              kBlockType == FERRULE_TQ2_0;
  const uint gap = kBlockType == FERRULE_Q6_K ? 4 : has_runs_of_32 ? 2 : 1;
  return pair / gap * 2 * gap + pair % gap + uvec2(0, gap);
}

Pair decode_pair(Address row, uint pair_of_row, Address codebook) {
  const Address block = at(row, pair_of_row / kBlockPairs * kBlockBytes);
  const uint pair = pair_of_row % kBlockPairs;
  switch (kBlockType) {
    case FERRULE_Q4_0: return decode_nibbles(block, false, false);
    case FERRULE_Q4_1: return decode_nibbles(block, true, false);
    case FERRULE_Q5_0: return decode_nibbles(block, false, true);
    case FERRULE_Q5_1: return decode_nibbles(block, true, true);
    case FERRULE_Q8_0: return decode_q8_0(block);
    case FERRULE_IQ4_NL: return decode_iq4_nl(block, codebook);
    case FERRULE_Q2_K: return decode_q2_k(block, pair);
    case FERRULE_Q3_K: return decode_q3_k(block, pair);
    case FERRULE_Q4_K: return decode_q4_k(block, pair, false);
    case FERRULE_Q5_K: return decode_q4_k(block, pair, true);
    case FERRULE_Q6_K: return decode_q6_k(block, pair);
    case FERRULE_IQ4_XS: return decode_iq4_xs(block, pair, codebook);
    case FERRULE_IQ3_S: return decode_iq3_s(block, pair, codebook);
    case FERRULE_IQ3_XXS: return decode_iq3_xxs(block, pair, codebook);
    case FERRULE_IQ2_S: return decode_iq2_s(block, pair, codebook);
    case FERRULE_IQ2_XS: return decode_iq2_xs(block, pair, codebook);
    case FERRULE_IQ2_XXS: return decode_iq2_xxs(block, pair, codebook);
    case FERRULE_IQ1_M: return decode_iq1_m(block, pair, codebook);
    case FERRULE_IQ1_S: return decode_iq1_s(block, pair, codebook);
    case FERRULE_TQ2_0: return decode_tq2_0(block, pair);
    case FERRULE_TQ1_0: return decode_tq1_0(block, pair);
    case FERRULE_MXFP4: return decode_mxfp4(block, codebook);
    default: return decode_nvfp4(block, pair, codebook);
  }
}

ivec4 signed_bytes(uint word) { return ivec4(uvec4(word) << uvec4(24, 16, 8, 0)) >> 24; }

/// The elements of one word of a group's levels. The product is exact, so they round once.
vec4 values_of(Group group, uint word) {
  const vec4 values = group.step * vec4(signed_bytes(group.levels[word]) - zero_level());
  return has_offsets() ? values + group.offset : values;
}

#endif
