#version 460
// As map.comp, where an operand is i64.
#include "glsl/kernel.glsl"
#include "glsl/faults.glsl"
#include "glsl/i64.glsl"
#include "glsl/math/wide.glsl"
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

uvec2 clamped(uvec2 x, uvec2 low, uvec2 high) {
  return is_less(x, low) ? low : is_less(high, x) ? high : x;
}

// at() adds and multiplies addresses, which wrap as i64 does.
uvec2 negated(uvec2 x) { return at(~x, 1u); }
uvec2 magnitude_of(uvec2 x) { return is_negative(x) ? negated(x) : x; }
uvec2 doubled(uvec2 x) { return at(x, x); }

// Long division of the magnitudes, a bit at a time.
uvec2 quotient(uvec2 a, uvec2 b) {
  if (b == kZero) {
    raise_fault(kDivisionByZero, 0, 0);
    return kZero;
  }
  const uvec2 divisor = magnitude_of(b);
  uvec2 bits = magnitude_of(a);
  uvec2 rest = kZero;
  for (int step = 0; step < 64; ++step) {
    rest = at(doubled(rest), bits.y >> 31);
    bits = doubled(bits);
    if (is_below(rest, divisor)) continue;
    rest = at(rest, negated(divisor));
    bits.x |= 1;
  }
  return is_negative(a ^ b) ? negated(bits) : bits;
}

uvec2 truncated(uint bits) {
  const int exponent = int((bits >> 23) & 0xff) - 127;
  if (exponent < 0 || (bits & ~kSignBit) > kInfinityBits) return kZero;
  if (exponent >= 63) return bits >= kSignBit ? uvec2(0, kSignBit) : uvec2(~0u, ~kSignBit);
  // The significand, from the top bit down.
  const uint top = bits << 8 | kSignBit;
  const uvec2 magnitude = exponent < 32 ? uvec2(top >> (31 - exponent), 0)
                                        : uvec2(top << (exponent - 31), top >> (63 - exponent));
  return bits >= kSignBit ? negated(magnitude) : magnitude;
}

uvec2 load_i64(Address address, uint dtype) {
  if (dtype == FERRULE_I64) return load64(address);
  const uint bits = widen(load_bits(address, dtype), dtype);
  if (!is_float(dtype)) return extended(int(bits));
  return kOp == FERRULE_OP_WHERE ? uvec2(bits & ~kSignBit, 0) : truncated(bits);
}

// The bits of an f32 or of the result's integer type.
uint narrowed(uvec2 x) {
  if (is_float(kResultType)) {
    return x == kZero ? 0 : x.y & kSignBit | round_as_float(uvec4(magnitude_of(x), 0, 0), 0);
  }
  if (kResultType == FERRULE_I32) return clamped(x, extended(int(kSignBit)), uvec2(~kSignBit, 0)).x;
  const int low = kResultType == FERRULE_I8 ? -128 : 0;
  return clamped(x, extended(low), extended(low + 255)).x;
}

uvec2 i64_op(uvec2 a, uvec2 b) {
  switch (kOp) {
    case FERRULE_OP_ABS: return magnitude_of(a);
    case FERRULE_OP_SIGN: return clamped(a, extended(-1), extended(1));
    case FERRULE_OP_CLAMP: return clamped(a, scalars.xy, scalars.zw);
    case FERRULE_OP_LT:
    case FERRULE_OP_GE: return uvec2(!is_less(a, scalars.xy) && !is_less(scalars.zw, a), 0);
    case FERRULE_OP_NEG: return negated(a);
    case FERRULE_OP_ADD: return at(a, b);
    case FERRULE_OP_SUB: return at(a, negated(b));
    case FERRULE_OP_MUL: return at(uvec2(0, a.y * b.x), a.x, b);
    case FERRULE_OP_DIV: return quotient(a, b);
    case FERRULE_OP_MAXIMUM: return is_less(a, b) ? b : a;
    case FERRULE_OP_MINIMUM: return is_less(a, b) ? a : b;
    case FERRULE_OP_EQ: return uvec2(a == b, 0);
    case FERRULE_OP_FILL: return scalars.xy;
    default: return a;
  }
}

void main() {
  if (global_index() >= walk.count) return;
  Address element[4] = operands;
  SEEK(element, walk, global_index())
  const uvec2 a = kInputs > 0 ? load_i64(element[1], kTypeA) : kZero;

  if (kOp == FERRULE_OP_WHERE) {
    const Address chosen = a != kZero ? element[2] : element[3];
    if (kResultType == FERRULE_I64) {
      store64(element[0], load64(chosen));
    } else {
      store_bits(element[0], kResultType, load_bits(chosen, kResultType));
    }
    return;
  }
  const uvec2 y = i64_op(a, kInputs > 1 ? load64(element[2]) : kZero);
  if (kResultType == FERRULE_I64) {
    store64(element[0], y);
  } else {
    store_bits(element[0], kResultType, narrow(narrowed(y), kResultType));
  }
}
