// Memory is reached by 64-bit addresses, so no descriptor's range limits a tensor. They are pairs
// of words, low first, since small GPUs have no 64-bit integers.
#ifndef MEMORY_GLSL
#define MEMORY_GLSL

#include "glsl/numbers.glsl"

#define Address uvec2
#define Stride uvec2  // in bytes

Address at(Address base, uvec2 bytes) {
  uint carry;
  const uint low = uaddCarry(base.x, bytes.x, carry);
  return Address(low, base.y + bytes.y + carry);
}

Address at(Address base, uint bytes) { return at(base, uvec2(bytes, 0)); }

Address at(Address base, uint index, Stride stride) {
  uvec2 bytes;
  umulExtended(index, stride.x, bytes.y, bytes.x);
  bytes.y += index * stride.y;
  return at(base, bytes);
}

Address at(Address base, uint index, uint stride) { return at(base, index, Stride(stride, 0)); }

// Each needs the alignment of its size.
layout(buffer_reference, buffer_reference_align = 1) buffer Bits8 { uint8_t value; };
layout(buffer_reference, buffer_reference_align = 2) buffer Bits16 { uint16_t value; };
layout(buffer_reference, buffer_reference_align = 4) buffer Bits32 { uint value; };
layout(buffer_reference, buffer_reference_align = 8) buffer Bits64 { uvec2 value; };
layout(buffer_reference, buffer_reference_align = 16) buffer Bits128 { uvec4 value; };

uint load8(Address address) { return uint(Bits8(address).value); }
uint load16(Address address) { return uint(Bits16(address).value); }
uint load32(Address address) { return Bits32(address).value; }
uvec2 load64(Address address) { return Bits64(address).value; }
uvec4 load128(Address address) { return Bits128(address).value; }

void store8(Address address, uint bits) { Bits8(address).value = uint8_t(bits); }
void store16(Address address, uint bits) { Bits16(address).value = uint16_t(bits); }
void store32(Address address, uint bits) { Bits32(address).value = bits; }
void store64(Address address, uvec2 bits) { Bits64(address).value = bits; }
void store128(Address address, uvec4 bits) { Bits128(address).value = bits; }

// Below, `dtype` is a plain type. Make it a specialization constant, and the branches fold away.

uint load_bits(Address address, uint dtype) {
  if (size_of(dtype) == 4) return load32(address);
  if (size_of(dtype) == 2) return load16(address);
  return load8(address);
}

void store_bits(Address address, uint dtype, uint bits) {
  if (size_of(dtype) == 4) {
    store32(address, bits);
  } else if (size_of(dtype) == 2) {
    store16(address, bits);
  } else {
    store8(address, bits);
  }
}

float load_float(Address address, uint dtype) {
  return uintBitsToFloat(widen(load_bits(address, dtype), dtype));
}

void store_float(Address address, uint dtype, float value) {
  store_bits(address, dtype, narrow(floatBitsToUint(value), dtype));
}

int load_int(Address address, uint dtype) { return int(widen(load_bits(address, dtype), dtype)); }

#endif
