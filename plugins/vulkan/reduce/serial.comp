#version 460
// Ops in which a thread walks all the terms of its line or group. For argsort, it counts those that
// come before its own. For a reduction of i64, it folds them.
#include "glsl/kernel.glsl"
#include "glsl/i64.glsl"
#include "glsl/walk.glsl"

layout(constant_id = 0) const uint kOp = 0;
layout(constant_id = 1) const uint kDtype = 0;
layout(constant_id = 2) const bool kDescending = false;

PARAMETERS {
  Address operands[2];  // x and y
  Walk groups;
  Walk terms;
};

// In the order of the numbers, with one key for both zeros.
uvec2 key_at(Address start, uint position) {
  Address term[1] = {start};
  SEEK(term, terms, position)
  if (kDtype == FERRULE_I64) return load64(term[0]);
  const uint bits = widen(load_bits(term[0], kDtype), kDtype);
  return is_float(kDtype) ? uvec2(float_key(bits == kSignBit ? 0 : bits), 0) : extended(int(bits));
}

void place(Address start[2], uint own) {
  const uvec2 key = key_at(start[0], own);
  uint rank = 0;
  for (uint i = 0; i < terms.count; ++i) {
    const uvec2 other = key_at(start[0], i);
    rank += uint(other == key ? i < own : is_less(other, key) != kDescending);
  }
  SEEK(start, terms, rank)
  store32(start[1], own);
}

void fold(Address start[2]) {
  uvec2 result = uvec2(0, kOp == FERRULE_OP_SUM ? 0 : kSignBit);
  uint position = 0;
  for (uint i = 0; i < terms.count; ++i) {
    const uvec2 term = key_at(start[0], i);
    if (kOp == FERRULE_OP_SUM) {
      result = at(result, term);
    } else if (is_less(result, term)) {
      result = term;
      position = i;
    }
  }
  if (kOp == FERRULE_OP_ARGMAX) {
    store32(start[1], position);
  } else {
    store64(start[1], result);
  }
}

void main() {
  const uint threads = kOp == FERRULE_OP_ARGSORT ? terms.count : 1;
  if (global_index() / threads >= groups.count) return;
  Address start[2] = operands;
  SEEK(start, groups, global_index() / threads)
  if (kOp == FERRULE_OP_ARGSORT) {
    place(start, global_index() % threads);
  } else {
    fold(start);
  }
}
