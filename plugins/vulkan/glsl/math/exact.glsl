// Division and square root, rounded as IEEE 754 asks, denormals included. The hardware's estimate
// is good to a few ulps, so the remainder fits a word, and integers finish the job.
#ifndef EXACT_GLSL
#define EXACT_GLSL

#include "glsl/numbers.glsl"

float with_sign(float magnitude, uint sign_source) {
  return uintBitsToFloat(floatBitsToUint(magnitude) ^ (sign_source & kSignBit));
}

// A finite, nonzero magnitude is significand * 2^(exponent - 23), with bit 23 on top.
uint split_float(uint magnitude, out int exponent) {
  const int shift = max(23 - findMSB(magnitude), 0);
  exponent = max(int(magnitude >> 23), 1) - 127 - shift;
  return (magnitude << shift) & 0x7fffffu | 0x800000u;
}

// The f32 nearest to significand * 2^(exponent - 24), with bit 24 on top. `inexact` says that the
// true value is a little larger.
uint join_float(uint significand, int exponent, bool inexact) {
  if (exponent > 127) return kInfinityBits;
  const uint places = 2 + uint(clamp(-126 - exponent, 0, 26));
  // The leading one, and any carry from rounding, add to the exponent.
  return (uint(max(exponent + 126, 0)) << 23) + round_shift(significand << 1 | uint(inexact), places);
}

float exact_div(float a, float b) {
  const uint top = magnitude_bits(a);
  const uint bottom = magnitude_bits(b);
  int top_exponent, bottom_exponent;
  uint dividend = split_float(top, top_exponent);
  const uint divisor = split_float(bottom, bottom_exponent);
  const int shift = int(dividend < divisor);
  dividend <<= shift;
  const uint low = uint(float(dividend) / float(divisor) * 16777216.0) - 16;
  const uint remainder = (dividend << 24) - low * divisor;
  const uint rest = remainder / divisor;
  uint bits = join_float(low + rest, top_exponent - bottom_exponent - shift,
                         remainder != rest * divisor);

  const bool vanishes = top == 0 || bottom == kInfinityBits;
  const bool overflows = bottom == 0 || top == kInfinityBits;
  if (vanishes) bits = 0;
  if (overflows) bits = kInfinityBits;
  if ((vanishes && overflows) || max(top, bottom) > kInfinityBits) bits = kNanBits;
  return uintBitsToFloat(bits | (floatBitsToUint(a) ^ floatBitsToUint(b)) & kSignBit);
}

float exact_sqrt(float x) {
  const uint bits = floatBitsToUint(x);
  if (bits > kSignBit) return NAN;
  if (bits == 0 || bits >= kInfinityBits) return x;
  int exponent;
  uint square = split_float(bits, exponent);
  square <<= exponent & 1;
  // One Newton step from below lands on the floor of sqrt(square * 2^25), or one above it.
  uint root = uint(sqrt(float(square) * 33554432.0)) - 20;
  root += ((square << 25) - root * root) / (2 * root);
  root -= uint(int((square << 25) - root * root) < 0);
  return uintBitsToFloat(join_float(root, exponent >> 1, (square << 25) != root * root));
}

float precise_rsqrt(float x) { return exact_div(1, exact_sqrt(x)); }

#endif
