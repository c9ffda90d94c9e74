#version 460
// Every elementwise op. A thread makes one element of operand 0 from those of operands 1 to 3,
// which it widens to f32 or i32.
#include "glsl/kernel.glsl"
#include "glsl/walk.glsl"

layout(constant_id = 0) const uint kOp = 0;
layout(constant_id = 1) const uint kInputs = 0;
layout(constant_id = 2) const uint kResultType = 0;
layout(constant_id = 3) const uint kTypeA = 0;
layout(constant_id = 4) const uint kTypeB = 0;

PARAMETERS {
  Address operands[4];
  uvec4 scalars;
  Walk walk;
};

#include "elementwise/floats.glsl"
#include "elementwise/integers.glsl"

uint convert(uint x) {
  if (is_float(kResultType)) return is_float(kTypeA) ? x : floatBitsToUint(float(int(x)));
  return saturate(is_float(kTypeA) ? truncate(uintBitsToFloat(x)) : int(x), kResultType);
}

void main() {
  if (global_index() >= walk.count) return;
  Address element[4] = operands;
  SEEK(element, walk, global_index())
  const uint a = kInputs > 0 ? widen(load_bits(element[1], kTypeA), kTypeA) : 0;

  if (kOp == FERRULE_OP_WHERE) {
    const bool is_true = (is_float(kTypeA) ? a & ~kSignBit : a) != 0;
    store_bits(element[0], kResultType, load_bits(is_true ? element[2] : element[3], kResultType));
    return;
  }
  const uint b = kInputs > 1 ? widen(load_bits(element[2], kTypeB), kTypeB) : 0;
  uint y;
  if (kOp == FERRULE_OP_FILL) {
    y = scalars.x;
  } else if (kOp == FERRULE_OP_CAST) {
    y = convert(a);
  } else if (is_float(kResultType)) {
    y = floatBitsToUint(float_op(uintBitsToFloat(a), uintBitsToFloat(b), uintBitsToFloat(scalars)));
  } else {
    y = integer_op(int(a), int(b), int(scalars.x), int(scalars.y));
  }
  store_bits(element[0], kResultType, narrow(y, kResultType));
}
