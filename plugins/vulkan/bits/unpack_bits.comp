#version 460
// A thread writes one element.
#include "glsl/kernel.glsl"
#include "glsl/walk.glsl"

layout(constant_id = 0) const uint kDtype = 0;

PARAMETERS {
  Address operands[2];  // the bits and y
  Walk rows;
  Stride y_stride;
  uint size;
  uint values[2];  // as the bits of f32
};

void main() {
  const uint row = global_index() / size;
  const uint i = global_index() % size;
  if (row >= rows.count) return;
  Address starts[2] = operands;
  SEEK(starts, rows, row)
  const bool is_set = (load8(at(starts[0], i / 8)) >> i % 8 & 1) != 0;
  store_bits(at(starts[1], i, y_stride), kDtype, narrow(is_set ? values[1] : values[0], kDtype));
}
