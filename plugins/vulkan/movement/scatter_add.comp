#version 460
// A thread adds a stretch of one line's values into its f32 sums, in order. So there are no atomics,
// and a run can be repeated bit for bit. The operands are the indices, the values and the sums.
#include "glsl/kernel.glsl"
#include "glsl/faults.glsl"
#include "glsl/walk.glsl"

layout(constant_id = 0) const uint kDtype = 0;

PARAMETERS {
  Address operands[3];
  Stride steps[3];  // along a line
  Walk lines;
  uint begin;
  uint end;
  uint extent;
};

void main() {
  if (global_index() >= lines.count) return;
  Address line[3] = operands;
  SEEK(line, lines, global_index())
  for (uint i = begin; i < end; ++i) {
    const uint index = load32(at(line[0], i, steps[0]));
    if (index >= extent) {
      raise_fault(kBadIndex, int(index), extent);
      return;
    }
    const Address sum = at(line[2], index, steps[2]);
    const float value = load_float(at(line[1], i, steps[1]), kDtype);
    store_float(sum, FERRULE_F32, load_float(sum, FERRULE_F32) + value);
  }
}
