#version 460
// A thread turns one pair, or copies one of the elements that follow the pairs.
//
// The angle needs no fp64. It is a fixed-point fraction of a turn, so whole turns drop out where
// integers wrap, and for any position and frequency it is within 2^-32 of a turn.
#include "glsl/kernel.glsl"
#include "attention/heads.glsl"
#include "glsl/math.glsl"

layout(constant_id = 0) const uint kDtype = 0;

PARAMETERS {
  Heads x;
  Heads y;
  Address positions;
  Stride position_stride;
  Address frequencies;
  Stride frequency_stride;
  uint vectors;
  uint heads;
  uint tokens;
  uint size;
  uint pairs;
  bool interleaved;
};

/// The fraction of |radians| / (2 pi) in 64 bits, which are all right, unlike those of to_turns.
uvec2 fraction_of_turn(float radians) {
  const uint bits = magnitude_bits(radians);
  // Earlier digits than these 96 give whole turns, and later ones too little to matter.
  const ivec3 first = max(int(bits >> 23) - 118 + ivec3(0, 32, 64), 0);
  const uvec3 digits = uvec3(turn_bits(first.x), turn_bits(first.y), turn_bits(first.z));
  uvec3 high;
  uvec3 low;
  umulExtended(digits, uvec3(bits & 0x7fffffu | 0x800000u), high, low);
  return at(uvec2(low.y, low.x + high.y), high.z);
}

vec2 cos_and_sin(int position, float frequency) {
  if (!is_finite(frequency)) return vec2(NAN);
  vec2 turn;
  sincos_of_turns(at(uvec2(0), uint(abs(position)), fraction_of_turn(frequency)), turn.y, turn.x);
  return (position < 0) == (frequency < 0) ? turn : vec2(turn.x, -turn.y);
}

void main() {
  const uint vector = global_index() / (size - pairs);
  const uint pair = global_index() % (size - pairs);
  if (vector >= vectors) return;
  const uvec3 place = place_of_vector(vector, heads, tokens);
  const Address from = vector_of(x, place);
  const Address to = vector_of(y, place);
  if (pair >= pairs) {
    const uint i = pairs + pair;
    store_bits(at(to, i, y.element), kDtype, load_bits(at(from, i, x.element), kDtype));
    return;
  }
  const uvec2 i = interleaved ? 2 * pair + uvec2(0, 1) : pair + uvec2(0, pairs);
  const float a = load_float(at(from, i.x, x.element), kDtype);
  const float b = load_float(at(from, i.y, x.element), kDtype);
  const vec2 turn = cos_and_sin(load_int(at(positions, place.z, position_stride), FERRULE_I32),
                                load_float(at(frequencies, pair, frequency_stride), FERRULE_F32));
  store_float(at(to, i.x, y.element), kDtype, a * turn.x - b * turn.y);
  store_float(at(to, i.y, y.element), kDtype, a * turn.y + b * turn.x);
}
