#version 460
// One pass of a reduction. Each result's terms are cut into chunks, and a team folds one chunk into
// a partial: two words, the value and then the position of the largest. Partials lie as [chunk]
// [result], and are the next pass's terms. The pass that has one chunk writes the results.
#include "glsl/kernel.glsl"
#include "glsl/math.glsl"
#include "glsl/teams.glsl"
#include "glsl/walk.glsl"

layout(constant_id = 0) const uint kOp = 0;  // binarize stands for the mean of the magnitudes
layout(constant_id = 1) const uint kDtype = 0;
layout(constant_id = 2) const uint kResultType = 0;

PARAMETERS {
  Address operands[2];  // terms and results
  Walk results;
  Walk terms;
  uint width;
  uint chunk_terms;
  uint chunks;
  uint reads_partials;
  float total_terms;
};

const bool kFindsLargest = kOp == FERRULE_OP_AMAX || kOp == FERRULE_OP_ARGMAX;

// For the largest, a value is an unsigned key in the same order, with one key for both zeros.
uvec2 load_term(Address address, uint position) {
  if (reads_partials != 0) return load64(address);
  uint value = widen(load_bits(address, kDtype), kDtype);
  if (kOp == FERRULE_OP_BINARIZE) value &= ~kSignBit;
  if (kFindsLargest) {
    value = is_float(kDtype) ? float_key(value == kSignBit ? 0 : value) : value ^ kSignBit;
  }
  return uvec2(value, position);
}

uvec2 combine(uvec2 a, uvec2 b) {
  if (kFindsLargest) return b.x > a.x || (b.x == a.x && b.y < a.y) ? b : a;
  if (!is_float(kDtype)) return uvec2(a.x + b.x, 0);
  return uvec2(floatBitsToUint(uintBitsToFloat(a.x) + uintBitsToFloat(b.x)), 0);
}

uvec2 combine_team(uvec2 own) {
  if (kFindsLargest) {
    const uint largest = team_max(own.x, width);
    if (kOp == FERRULE_OP_AMAX) return uvec2(largest, 0);
    return uvec2(largest, ~team_max(own.x == largest ? ~own.y : 0u, width));
  }
  if (!is_float(kDtype)) return uvec2(team_sum(own.x, width), 0);
  return uvec2(floatBitsToUint(team_sum(uintBitsToFloat(own.x), width)), 0);
}

uint finish(uvec2 partial) {
  if (kOp == FERRULE_OP_SUM) return partial.x;
  if (kOp == FERRULE_OP_ARGMAX) return partial.y;
  if (kOp == FERRULE_OP_AMAX) {
    return is_float(kDtype) ? key_to_float_bits(partial.x) : partial.x ^ kSignBit;
  }
  return floatBitsToUint(exact_div(uintBitsToFloat(partial.x), total_terms));
}

void main() {
  const uint team = group_index() * (kThreads / width) + local_index() / width;
  const uint lane = local_index() % width;
  const uint chunk = team / results.count;
  const bool has_work = chunk < chunks;
  Address start[2] = operands;
  SEEK(start, results, team % results.count)

  const uint first = chunk * chunk_terms;
  const uint count = has_work ? min(chunk_terms, terms.count - first) : 0;
  uvec2 partial = uvec2(0, ~0u);
  for (uint i = lane; i < count; i += width) {
    Address term[1] = {start[0]};
    SEEK(term, terms, first + i)
    partial = combine(partial, load_term(term[0], first + i));
  }
  partial = combine_team(partial);

  if (!has_work || lane != 0) return;
  if (chunks > 1) {
    store64(at(operands[1], team, 8), partial);
  } else {
    store_bits(start[1], kResultType, narrow(finish(partial), kResultType));
  }
}
