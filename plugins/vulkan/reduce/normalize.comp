#version 460
// Softmax and the norms. A team takes a line, and reads it up to three times: for its centre, for
// its spread, and to write it. Thread `lane` has the elements lane, lane + width, and so on.
#include "glsl/kernel.glsl"
#include "glsl/math.glsl"
#include "glsl/teams.glsl"
#include "glsl/walk.glsl"

layout(constant_id = 0) const uint kOp = 0;
layout(constant_id = 1) const uint kDtype = 0;

PARAMETERS {
  Address operands[2];  // x and y
  Address weight;
  Address bias;
  Stride steps[4];  // of those four, along a line
  Walk lines;
  uint size;
  uint width;
  uint inputs;
  float eps;
};

Address line[2];
uint lane;
uint end;  // 0 for a team without a line, which must still meet the barriers

#define EACH(i) for (uint i = lane; i < end; i += width)

float x(uint i) { return load_float(at(line[0], i, steps[0]), kDtype); }
void set_y(uint i, float value) { store_float(at(line[1], i, steps[1]), kDtype, value); }

void softmax() {
  uint key = 0;
  EACH(i) key = max(key, float_key(floatBitsToUint(x(i))));
  float largest = uintBitsToFloat(key_to_float_bits(team_max(key, width)));
  if (!is_finite(largest)) largest = NAN;
  float total = 0;
  EACH(i) total += precise_exp(x(i) - largest);
  total = team_sum(total, width);

  const float factor = kOp == FERRULE_OP_SOFTMAX ? exact_div(1, total) : precise_log(total);
  EACH(i) {
    precise const float shifted = x(i) - largest;
    set_y(i, kOp == FERRULE_OP_SOFTMAX ? precise_exp(shifted) * factor : shifted - factor);
  }
}

void norm() {
  float mean = 0;
  if (kOp == FERRULE_OP_LAYER_NORM) {
    EACH(i) mean += x(i);
    mean = exact_div(team_sum(mean, width), float(size));
  }
  float squares = 0;
  EACH(i) {
    precise const float centred = x(i) - mean;
    squares += centred * centred;
  }
  const float scale = precise_rsqrt(exact_div(team_sum(squares, width), float(size)) + eps);
  EACH(i) {
    precise float value = (x(i) - mean) * scale;
    if (inputs > 1) value *= load_float(at(weight, i, steps[2]), kDtype);
    if (inputs > 2) value += load_float(at(bias, i, steps[3]), kDtype);
    set_y(i, value);
  }
}

void main() {
  const uint team = group_index() * (kThreads / width) + local_index() / width;
  lane = local_index() % width;
  end = team < lines.count ? size : 0;
  line = operands;
  SEEK(line, lines, team)
  if (kOp == FERRULE_OP_SOFTMAX || kOp == FERRULE_OP_LOG_SOFTMAX) {
    softmax();
  } else {
    norm();
  }
}
