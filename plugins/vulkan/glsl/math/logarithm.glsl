#ifndef LOGARITHM_GLSL
#define LOGARITHM_GLSL

#include "glsl/math/exponential.glsl"

// log(x) is exponent * log(2) + result. Special values come whole in the result.
float reduce_log(float x, out float exponent) {
  const uint bits = floatBitsToUint(x);
  exponent = 0;
  if (magnitude_bits(x) == 0) return -INFINITY;
  if (bits >= kInfinityBits) return bits == kInfinityBits ? x : NAN;
  int whole;
  const float significand = float(split_float(bits, whole)) * (1.0 / 8388608);
  const bool halve = significand > 1.41421356;
  exponent = float(whole + int(halve));
  // log(1 + f) = 2 atanh(s), and 2s = f - s f. The division's error meets only the smaller term.
  precise const float f = (halve ? significand * 0.5 : significand) - 1;
  const float s = f / (2 + f);
  const float z = s * s;
  const float tail = z * (2.0 / 3 + z * (2.0 / 5 + z * (2.0 / 7 + z * (2.0 / 9))));
  precise const float y = f - s * (f - tail);
  return y;
}

float precise_log(float x) {
  float exponent;
  const float rest = reduce_log(x, exponent);
  precise const float y = exponent * kLn2High + (rest + exponent * kLn2Low);
  return y;
}

float precise_log2(float x) {
  float exponent;
  const float rest = reduce_log(x, exponent);
  return exponent + rest * kLog2E;
}

float precise_log10(float x) {
  float exponent;
  const float rest = reduce_log(x, exponent);
  precise const float y = exponent * 0.30078125 + (rest * 0.434294482 + exponent * 2.48745664e-4);
  return y;
}

// With the special cases of C's powf.
float precise_pow(float base, float exponent) {
  const uint one = floatBitsToUint(1.0);
  if (magnitude_bits(exponent) == 0 || floatBitsToUint(base) == one) return 1;
  if (is_nan(base) || is_nan(exponent)) return NAN;
  if (exponent == 1) return base;
  if (exponent == 2) return base * base;
  if (exponent == 3) return base * base * base;

  const bool is_whole = magnitude_bits(exponent) >= one && trunc(exponent) == exponent;
  const bool is_odd = is_whole && abs(exponent) < 16777216 && (int(exponent) & 1) != 0;
  const uint magnitude = magnitude_bits(base);
  float y;
  if (magnitude == 0 || magnitude == kInfinityBits || is_infinite(exponent)) {
    const bool grows = (magnitude > one) == (floatBitsToInt(exponent) > 0);
    y = magnitude == one ? 1 : grows ? INFINITY : 0;
  } else if (floatBitsToInt(base) < 0 && !is_whole) {
    return NAN;
  } else {
    y = precise_exp(exponent * precise_log(uintBitsToFloat(magnitude)));
  }
  return with_sign(y, is_odd ? floatBitsToUint(base) : 0);
}

#endif
