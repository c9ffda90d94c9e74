// The plain dtypes. Conversions and tests work on bits, since Vulkan lets a driver choose the
// rounding of f16, flush denormals, and assume that no value is NaN or infinite.
#ifndef NUMBERS_GLSL
#define NUMBERS_GLSL

#include "abi.glsl"

const uint kSignBit = 0x80000000u;
const uint kInfinityBits = 0x7f800000u;
const uint kNanBits = 0x7fc00000u;
#define INFINITY uintBitsToFloat(kInfinityBits)
#define NAN uintBitsToFloat(kNanBits)

bool is_float(uint dtype) { return dtype <= FERRULE_BF16; }

uint size_of(uint dtype) {
  if (dtype == FERRULE_F32 || dtype == FERRULE_I32) return 4;
  return is_float(dtype) ? 2 : 1;
}

uint magnitude_bits(float x) { return floatBitsToUint(x) & ~kSignBit; }
bool is_nan(float x) { return magnitude_bits(x) > kInfinityBits; }
bool is_infinite(float x) { return magnitude_bits(x) == kInfinityBits; }
bool is_finite(float x) { return magnitude_bits(x) < kInfinityBits; }

// Shifts right by 1 to 31 places, to nearest even. The sum must not overflow.
uint round_shift(uint bits, uint places) {
  return (bits + (1u << (places - 1)) - 1 + ((bits >> places) & 1)) >> places;
}

// Of the low 16 bits.
uint f16_to_f32_bits(uint half_bits) {
  const uint magnitude = half_bits & 0x7fffu;
  const uint rebias = magnitude >= 0x7c00u ? 255 - 31 : 127 - 15;
  const uint normal = (magnitude << 13) + (rebias << 23);
  const uint denormal = floatBitsToUint(float(magnitude) * (1.0 / 16777216.0));
  return (half_bits & 0x8000u) << 16 | (magnitude < 0x400u ? denormal : normal);
}

float f16_to_f32(uint half_bits) { return uintBitsToFloat(f16_to_f32_bits(half_bits)); }

uint f32_to_f16_bits(uint bits) {
  const uint magnitude = bits & ~kSignBit;
  const uint exponent = magnitude >> 23;
  const uint normal = min(round_shift(magnitude - ((127 - 15) << 23), 13), 0x7c00u);
  const uint places = clamp(126 - exponent, 1u, 25u);
  const uint denormal = round_shift(magnitude & 0x7fffffu | 0x800000u, places);
  const uint number = exponent > 127 - 15 ? normal : denormal;
  return (bits >> 16) & 0x8000u | (magnitude > kInfinityBits ? 0x7e00u : number);
}

// An element's bits as those of an f32 or an i32.
uint widen(uint bits, uint dtype) {
  if (dtype == FERRULE_F16) return f16_to_f32_bits(bits);
  if (dtype == FERRULE_BF16) return bits << 16;
  if (dtype == FERRULE_I8) return uint(int(bits << 24) >> 24);
  return bits;
}

// The way back. Floats round to nearest even, and integers wrap when they are stored.
uint narrow(uint bits, uint dtype) {
  if (dtype == FERRULE_F16) return f32_to_f16_bits(bits);
  if (dtype != FERRULE_BF16) return bits;
  return (bits & ~kSignBit) > kInfinityBits ? bits >> 16 | 0x40u : round_shift(bits, 16);
}

// Unsigned keys in the order of the floats, with -0 below +0 and every NaN on top.
uint float_key(uint bits) {
  if ((bits & ~kSignBit) > kInfinityBits) return ~0u;
  return bits >= kSignBit ? ~bits : bits | kSignBit;
}

uint key_to_float_bits(uint key) { return key >= kSignBit ? key & ~kSignBit : ~key; }

#endif
