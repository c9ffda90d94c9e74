#version 460
#extension GL_EXT_spirv_intrinsics : require
#include "glsl/kernel.glsl"
#include "quant/quantized_matvec.glsl"

// OpSDot, with the capabilities DotProductInput4x8BitPacked and DotProduct. It is spelled as SPIR-V
// because older compilers lack GL_EXT_integer_dot_product.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int signed_dot(uint a, uint b, spirv_literal int format);

int dot_bytes(uint a, uint b) { return signed_dot(a, b, 0 /* PackedVectorFormat4x8Bit */); }
