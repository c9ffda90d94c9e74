#version 460
// A thread makes one element, from its own run of Philox4x32-10. See FerruleRandomAttrs.
#include "glsl/kernel.glsl"
#include "glsl/math.glsl"
#include "glsl/walk.glsl"
#include "glsl/math/wide.glsl"

layout(constant_id = 0) const uint kDtype = 0;
layout(constant_id = 1) const bool kNormal = false;

PARAMETERS {
  // A uniform draw is (offset_units + scale_units * k) * 2^unit_exponent for a 24-bit k. These two
  // are magnitudes, with the signs of `offset` and `scale`.
  uvec4 offset_units;
  uvec4 scale_units;
  Address result;
  Address key;
  Stride key_step;
  uvec2 first_index;
  Walk walk;
  int unit_exponent;
  float offset;
  float scale;
};

// Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3" (2011).
uvec4 philox(uvec4 counter, uvec2 round_key) {
  [[unroll]] for (int round = 0; round < 10; ++round) {
    uvec2 high, low;
    umulExtended(counter.xz, uvec2(0xD2511F53u, 0xCD9E8D57u), high, low);
    counter = uvec4(high.y ^ counter.y ^ round_key.x, low.y, high.x ^ counter.w ^ round_key.y, low.x);
    round_key += uvec2(0x9E3779B9u, 0xBB67AE85u);
  }
  return counter;
}

float uniform_draw(uint word) {
  const uint offset_sign = floatBitsToUint(offset) & kSignBit;
  const uint scale_sign = floatBitsToUint(scale) & kSignBit;
  uvec4 product = round_as_double(wide_multiply(scale_units, word >> 8));
  if (offset_sign != scale_sign) product = wide_negate(product);
  uvec4 sum = wide_add(offset_units, product, 0);
  if (is_zero(sum)) return uintBitsToFloat(offset_sign & scale_sign);
  const uint flip = sum.w & kSignBit;
  if (flip != 0) sum = wide_negate(sum);
  return uintBitsToFloat(round_as_float(round_as_double(sum), unit_exponent) | offset_sign ^ flip);
}

float normal_draw(uvec2 pair, bool is_second) {
  const float radius = exact_sqrt(-2 * precise_log(1 - float(pair.x >> 8) * (1.0 / 16777216)));
  float sine, cosine;
  sincos_of_turns(uvec2(0, pair.y & ~0xffu), sine, cosine);
  return offset + scale * (radius * (is_second ? sine : cosine));
}

uint key_word(uint i) { return load32(at(key, i, key_step)); }

void main() {
  if (global_index() >= walk.count) return;
  const uvec2 index = at(first_index, global_index());
  const uvec4 counter = {index.x >> 2 | index.y << 30, index.y >> 2, key_word(2), key_word(3)};
  const uvec4 words = philox(counter, uvec2(key_word(0), key_word(1)));
  const uvec2 pair = (index.x & 2) == 0 ? words.xy : words.zw;
  const bool is_second = (index.x & 1) != 0;

  Address element[1] = {result};
  SEEK(element, walk, global_index())
  store_float(element[0], kDtype,
              kNormal ? normal_draw(pair, is_second) : uniform_draw(is_second ? pair.y : pair.x));
}
