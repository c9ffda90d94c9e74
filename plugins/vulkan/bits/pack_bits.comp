#version 460
// A team packs one row, or one stretch of a long row. A lane turns 8 elements into a byte.
#include "glsl/kernel.glsl"
#include "glsl/teams.glsl"
#include "glsl/walk.glsl"

layout(constant_id = 0) const uint kDtype = 0;
// Whether to give each row's sum of magnitudes too. A row is then one stretch.
layout(constant_id = 1) const bool kSumsMagnitudes = false;

PARAMETERS {
  Address operands[3];  // x, the bits and the magnitudes
  Walk rows;
  Stride x_stride;
  uint size;
  uint row_bytes;  // with the padding
  uint lanes;
  uint stretches;  // in a row, whose bytes they take in turns of `lanes`
};

void main() {
  const uint team = group_index() * (kThreads / lanes) + local_index() / lanes;
  const uint lane = local_index() % lanes;
  const uint row = team / stretches;
  const uint end = row < rows.count ? row_bytes : 0;
  Address starts[3] = operands;
  SEEK(starts, rows, row)

  float magnitude = 0;
  for (uint byte = team % stretches * lanes + lane; byte < end; byte += stretches * lanes) {
    uint bits = 0;
    [[unroll]] for (uint i = 0; i < 8; ++i) {
      if (8 * byte + i >= size) continue;
      // As integers, the floats above 0 run from 1 to infinity, and denormals stay among them.
      const int value = load_int(at(starts[0], 8 * byte + i, x_stride), kDtype);
      if (value > 0 && (!is_float(kDtype) || value <= int(kInfinityBits))) bits |= 1u << i;
      magnitude += abs(intBitsToFloat(value));
    }
    store8(at(starts[1], byte), bits);
  }
  if (!kSumsMagnitudes) return;
  magnitude = team_sum(magnitude, lanes);
  if (lane == 0 && row < rows.count) store_float(starts[2], FERRULE_F32, magnitude);
}
