// 128-bit integers, low word first: enough to round as doubles do, on a device without them.
#include "glsl/math/exact.glsl"

uvec4 wide_add(uvec4 a, uvec4 b, uint carry) {
  [[unroll]] for (int i = 0; i < 4; ++i) {
    uint first, second;
    a[i] = uaddCarry(uaddCarry(a[i], b[i], first), carry, second);
    carry = first | second;
  }
  return a;
}

uvec4 wide_negate(uvec4 a) { return wide_add(~a, uvec4(0), 1); }

uvec4 wide_multiply(uvec4 a, uint b) {
  uvec4 high, low;
  umulExtended(a, uvec4(b), high, low);
  return wide_add(low, uvec4(0, high.xyz), 0);
}

// -1 for zero.
int top_bit(uvec4 a) {
  int top = -1;
  [[unroll]] for (int i = 0; i < 4; ++i) top = a[i] != 0 ? 32 * i + findMSB(a[i]) : top;
  return top;
}

uvec4 low_bits(int count) {
  const uvec4 counts = uvec4(clamp(count - ivec4(0, 32, 64, 96), 0, 32));
  return mix((uvec4(1) << (counts & 31)) - 1, uvec4(~0u), equal(counts, uvec4(32)));
}

bool is_zero(uvec4 a) { return a == uvec4(0); }

// To 53 significant bits, to nearest even.
uvec4 round_as_double(uvec4 a) {
  const int places = top_bit(a) - 52;
  if (places <= 0) return a;
  const uvec4 dropped = low_bits(places);
  const bool is_odd = !is_zero(a & low_bits(places + 1) & ~dropped);
  return wide_add(a, low_bits(places - 1), uint(is_odd)) & ~dropped;
}

// The bits of the f32 nearest to a * 2^exponent, where a is not zero.
uint round_as_float(uvec4 a, int exponent) {
  const int top = top_bit(a);
  uint significand = 0;
  [[unroll]] for (int i = 0; i < 4; ++i) {
    const int shift = 32 * i - (top - 24);
    if (abs(shift) < 32) significand |= shift >= 0 ? a[i] << shift : a[i] >> -shift;
  }
  return join_float(significand, exponent + top, !is_zero(a & low_bits(top - 24)));
}
