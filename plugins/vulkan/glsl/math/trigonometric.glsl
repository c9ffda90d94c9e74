// An angle is reduced in integers, as a 64-bit fraction of a turn with its low word first, so that
// every f32 keeps its precision (Payne and Hanek, 1983).
#ifndef TRIGONOMETRIC_GLSL
#define TRIGONOMETRIC_GLSL

#include "glsl/math/exponential.glsl"

// 32 bits of 1 / (2 pi). `first` counts from 32 places before the point.
uint turn_bits(uint first) {
  const uint words[] = {0u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u,
                        0x4f10e410u, 0x7f9458eau};
  const uint shift = first % 32;
  return words[first / 32] << shift | (words[first / 32 + 1] >> 1) >> (31 - shift);
}

// Of a finite magnitude from 2^-9.
uvec2 to_turns(uint magnitude) {
  int exponent;
  const uint significand = split_float(magnitude, exponent);
  // Earlier bits would only add whole turns.
  const uint first = uint(exponent - 23 + 32);
  uvec2 turns;
  umulExtended(significand, turn_bits(first + 32), turns.y, turns.x);
  // Later bits matter near a multiple of pi, where the others cancel.
  uint later, ignored, carry;
  umulExtended(significand, turn_bits(first + 64), later, ignored);
  turns.x = uaddCarry(turns.x, later, carry);
  turns.y += significand * turn_bits(first) + carry;
  return turns;
}

// Taylor's series, for |r| <= pi / 4.
void sincos_near_zero(float r, out float sine, out float cosine) {
  const float z = r * r;
  sine = r + r * z * (-1.0 / 6 + z * (1.0 / 120 + z * (-1.0 / 5040 + z * (1.0 / 362880))));
  cosine = 1 + z * (-0.5 + z * (1.0 / 24 + z * (-1.0 / 720 + z * (1.0 / 40320 - z * (1.0 / 3628800)))));
}

void sincos_of_turns(uvec2 turns, out float sine, out float cosine) {
  const uint quadrant = (turns.y + 0x20000000u) >> 30;
  const float rest = float(int(turns.y - (quadrant << 30))) + float(turns.x >> 8) * (1.0 / 16777216);
  float s, c;
  sincos_near_zero(rest * (6.283185307179586 / 4294967296.0), s, c);
  sine = with_sign((quadrant & 1) == 0 ? s : c, quadrant << 30);
  cosine = with_sign((quadrant & 1) == 0 ? c : s, (quadrant + 1) << 30);
}

void precise_sincos(float x, out float sine, out float cosine) {
  if (!is_finite(x)) {
    sine = cosine = NAN;
  } else if (abs(x) < 0.78) {
    sincos_near_zero(x, sine, cosine);
    if (is_tiny(x)) sine = x;
  } else {
    sincos_of_turns(to_turns(magnitude_bits(x)), sine, cosine);
    sine = with_sign(sine, floatBitsToUint(x));
  }
}

#endif
