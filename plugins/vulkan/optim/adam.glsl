// Adam's step for one element. Pairs are for the first and the second moment.
#ifndef ADAM_GLSL
#define ADAM_GLSL

#include "glsl/faults.glsl"
#include "glsl/math.glsl"

struct Adam {
  Address step_count;
  vec2 betas;
  vec2 gains;       // 1 - beta
  vec2 logarithms;  // of beta
  float learning_rate;
  float eps;
  float shrink;
  float weight_decay;
  uint decoupled;
};

// Gives the step size and the second moment's correction, or raises a fault and returns false.
bool adam_factors(Adam adam, out vec2 factors) {
  const int t = int(load32(adam.step_count));
  // As -expm1(t log(beta)), 1 - beta^t does not cancel, and so needs no fp64.
  const vec2 powers = float(t) * adam.logarithms;
  factors = vec2(exact_div(adam.learning_rate, -precise_expm1(powers.x)), -precise_expm1(powers.y));
  if (t < 1) raise_fault(kBadStepCount, t, 0);
  return t >= 1;
}

void adam_update(Adam adam, vec2 factors, float gradient, inout float p, inout float m,
                 inout float v) {
  precise const float g = adam.decoupled != 0 ? gradient : gradient + adam.weight_decay * p;
  precise const float first = adam.betas.x * m + adam.gains.x * g;
  precise const float second = adam.betas.y * v + adam.gains.y * g * g;
  m = first;
  v = second;
  p = p * adam.shrink - exact_div(factors.x * m, exact_sqrt(exact_div(v, factors.y)) + adam.eps);
}

#endif
