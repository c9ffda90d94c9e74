// kOp on integers, and conversions into them.
#include "glsl/faults.glsl"

int truncate(float x) {
  if (is_nan(x)) return 0;
  if (magnitude_bits(x) < floatBitsToUint(2147483648.0)) return int(x);
  return floatBitsToInt(x) < 0 ? int(kSignBit) : int(~kSignBit);
}

int saturate(int x, uint dtype) {
  if (dtype == FERRULE_I8) return clamp(x, -128, 127);
  return dtype == FERRULE_U8 ? clamp(x, 0, 255) : x;
}

uint magnitude_of(int x) { return x < 0 ? 0 - uint(x) : uint(x); }

// Unsigned, since the most negative integer over -1 is undefined in SPIR-V.
uint quotient(int a, int b) {
  if (b == 0) {
    raise_fault(kDivisionByZero, 0, 0);
    return 0;
  }
  const uint magnitude = magnitude_of(a) / magnitude_of(b);
  return (a ^ b) < 0 ? 0 - magnitude : magnitude;
}

uint integer_op(int a, int b, int low, int high) {
  switch (kOp) {
    case FERRULE_OP_ABS: return magnitude_of(a);
    case FERRULE_OP_SIGN: return sign(a);
    case FERRULE_OP_CLAMP: return a < low ? low : min(a, high);
    case FERRULE_OP_LT:
    case FERRULE_OP_GE: return uint(low <= a && a <= high);
    case FERRULE_OP_NEG: return -a;
    case FERRULE_OP_ADD: return a + b;
    case FERRULE_OP_SUB: return a - b;
    case FERRULE_OP_MUL: return a * b;
    case FERRULE_OP_DIV: return quotient(a, b);
    case FERRULE_OP_MAXIMUM: return max(a, b);
    case FERRULE_OP_MINIMUM: return min(a, b);
    case FERRULE_OP_EQ: return uint(a == b);
    default: return 0;
  }
}
