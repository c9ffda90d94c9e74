#version 460
// copy, gather and index_select, for any dtype. A thread moves one unit of bytes. Operand 0 is the
// target, 1 the source, and 2 the index that adds a multiple of `step` to the source.
#include "glsl/kernel.glsl"
#include "glsl/faults.glsl"
#include "glsl/walk.glsl"

layout(constant_id = 0) const uint kUnit = 0;  // 0 only checks the indices
layout(constant_id = 1) const bool kIndexed = false;

PARAMETERS {
  Address operands[3];
  Stride step;
  Walk walk;
  uint extent;
};

void main() {
  if (global_index() >= walk.count) return;
  Address unit[3] = operands;
  SEEK(unit, walk, global_index())
  if (kIndexed) {
    const uint index = load32(unit[2]);
    if (index >= extent) {
      raise_fault(kBadIndex, int(index), extent);
      return;
    }
    unit[1] = at(unit[1], index, step);
  }
  if (kUnit == 1) store8(unit[0], load8(unit[1]));
  if (kUnit == 2) store16(unit[0], load16(unit[1]));
  if (kUnit == 4) store32(unit[0], load32(unit[1]));
  if (kUnit == 16) store128(unit[0], load128(unit[1]));
}
