// What every shader includes first. See runtime/encoder.hpp for the C++ side.
#ifndef KERNEL_GLSL
#define KERNEL_GLSL

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require

#include "abi.glsl"
#include "glsl/memory.glsl"

layout(local_size_x_id = 100) in;
layout(constant_id = 101) const uint kThreads = 128;

// Opens the block that mirrors the C++ struct given to Encoder::dispatch. It is no uniform block,
// since Mesa 22's llvmpipe compiles, and leaks, a shader for each dispatch that branches on one.
#define PARAMETERS layout(binding = 0, std430) restrict readonly buffer Parameters

layout(push_constant) uniform Piece {
  uint first_group;
  uint op;
} piece;

// Use these in place of gl_WorkGroupID, since a launch may be cut into pieces.
uint group_index() { return piece.first_group + gl_WorkGroupID.x; }
uint local_index() { return gl_LocalInvocationID.x; }
uint global_index() { return group_index() * kThreads + local_index(); }

#endif
