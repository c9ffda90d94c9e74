#version 460
// For devices without integer dot products.
#include "glsl/kernel.glsl"
#include "quant/quantized_matvec.glsl"

int dot_bytes(uint a, uint b) {
  const ivec4 products = signed_bytes(a) * signed_bytes(b);
  return products.x + products.y + products.z + products.w;
}
