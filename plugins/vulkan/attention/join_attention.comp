#version 460
// Joins the splits of attention.comp. A thread finishes one element.
#include "glsl/kernel.glsl"
#include "attention/heads.glsl"
#include "attention/softmax_parts.glsl"

layout(constant_id = 0) const uint kYType = 0;

PARAMETERS {
  Heads y;
  Address parts;
  uint vectors;
  uint heads;
  uint queries;
  uint value_size;
  uint splits;
};

float load_part(uint vector, uint split, uint index) {
  const Address part = at(parts, vector * splits + split, 4 * (value_size + 2));
  return load_float(at(part, 4 * index), FERRULE_F32);
}

void main() {
  const uint vector = global_index() / value_size;
  const uint element = global_index() % value_size;
  if (vector >= vectors) return;
  float peak = kUnseen;
  for (uint split = 0; split < splits; ++split) {
    peak = max(peak, load_part(vector, split, value_size));
  }
  vec2 sums = vec2(0);
  for (uint split = 0; split < splits; ++split) {
    sums += RELATIVE_WEIGHT(load_part(vector, split, value_size), peak) *
            vec2(load_part(vector, split, element), load_part(vector, split, value_size + 1));
  }
  const Address start = vector_of(y, place_of_vector(vector, heads, queries));
  store_float(at(start, element, y.element), kYType, sums.x / sums.y);
}
