#version 460
// A thread takes one element of each operand: the parameter, the gradient and the two moments.
#include "glsl/kernel.glsl"
#include "glsl/walk.glsl"
#include "optim/adam.glsl"

PARAMETERS {
  Address operands[4];
  Walk walk;
  Adam adam;
};

void main() {
  vec2 factors;
  if (global_index() >= walk.count || !adam_factors(adam, factors)) return;
  Address element[4] = operands;
  SEEK(element, walk, global_index())
  float p = load_float(element[0], FERRULE_F32);
  float m = load_float(element[2], FERRULE_F32);
  float v = load_float(element[3], FERRULE_F32);
  adam_update(adam, factors, load_float(element[1], FERRULE_F32), p, m, v);
  store_float(element[0], FERRULE_F32, p);
  store_float(element[2], FERRULE_F32, m);
  store_float(element[3], FERRULE_F32, v);
}
