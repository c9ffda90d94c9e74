#version 460
// A thread takes one element of each operand: the parameter, the gradient and perhaps a velocity.
#include "glsl/kernel.glsl"
#include "glsl/walk.glsl"

layout(constant_id = 0) const bool kHasVelocity = false;

PARAMETERS {
  Address operands[3];
  Walk walk;
  float learning_rate;
  float momentum;
  float weight_decay;
  uint nesterov;
};

void main() {
  if (global_index() >= walk.count) return;
  Address element[3] = operands;
  SEEK(element, walk, global_index())
  const float p = load_float(element[0], FERRULE_F32);
  precise float g = load_float(element[1], FERRULE_F32) + weight_decay * p;
  if (kHasVelocity) {
    precise const float v = momentum * load_float(element[2], FERRULE_F32) + g;
    store_float(element[2], FERRULE_F32, v);
    g = nesterov != 0 ? g + momentum * v : v;
  }
  store_float(element[0], FERRULE_F32, p - learning_rate * g);
}
