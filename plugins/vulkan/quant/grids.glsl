// The block types that look up 8 elements at a time, or 4 in the IQ3 types. An entry of their
// codebook is that many levels. A pair is four such octets.

uvec4 bytes_of(uint word) { return uvec4(word) >> uvec4(0, 8, 16, 24) & 255u; }

uvec4 look_up_octets(Address codebook, uvec2 indices) {
  return uvec4(load64(at(codebook, 8 * indices.x)), load64(at(codebook, 8 * indices.y)));
}

uvec4 look_up_quartets(Address codebook, uvec4 indices) {
  return uvec4(load32(at(codebook, 4 * indices.x)), load32(at(codebook, 4 * indices.y)),
               load32(at(codebook, 4 * indices.z)), load32(at(codebook, 4 * indices.w)));
}

/// Bit i of `signs` negates level i. No level is 0, so the added 1 never carries out of its byte.
uvec4 with_signs(uvec4 levels, uint signs) {
  const uvec4 negative = bits_as_bytes(signs);
  return (levels ^ negative * 255) + negative;
}

/// A stored scale n means the odd number 2n + 1.
vec2 odd_steps(float unit, uvec2 stored) { return unit * vec2(2 * stored + 1); }

Pair signed_pair(uvec4 first, uvec4 second, uint signs, vec2 steps) {
  return pair_of(with_signs(first, signs), with_signs(second, signs >> 16), steps);
}

/// Adds to the seven signs of each octet the eighth, which makes the negative elements even.
uint with_parity(uvec4 sevens) {
  const uvec4 signs = (sevens | (uvec4(bitCount(sevens)) & 1u) << 7) << uvec4(0, 8, 16, 24);
  return signs.x | signs.y | signs.z | signs.w;
}

/// `word` has seven signs for each octet, and above them the scale.
Pair xxs_pair(uvec4 first, uvec4 second, uint word, float unit) {
  return signed_pair(first, second, with_parity(uvec4(word) >> uvec4(0, 7, 14, 21) & 127u),
                     odd_steps(unit, uvec2(word >> 28)));
}

uvec2 nibbles_of(uint byte) { return uvec2(byte & 15, byte >> 4); }

// unit 2, indices 64, their ninth bits 8, signs 32, a scale of 4 bits for each pair 4
Pair decode_iq3_s(Address block, uint pair, Address codebook) {
  const uvec2 low = field64(block, 2 + 8 * pair);
  const uvec4 high = uvec4(field8(block, 66 + pair) << 8) >> uvec4(0, 1, 2, 3);
  const uint scale = bits_at(field8(block, 106 + pair / 2), pair % 2 * 4, 4);
  return signed_pair(look_up_quartets(codebook, bytes_of(low.x) | high & 256u),
                     look_up_quartets(codebook, bytes_of(low.y) | high >> 4 & 256u),
                     field32(block, 74 + 4 * pair), odd_steps(field_half(block, 0), uvec2(scale)));
}

// unit 2, indices 64, signs and scale for each pair 32
Pair decode_iq3_xxs(Address block, uint pair, Address codebook) {
  const uvec2 indices = field64(block, 2 + 8 * pair);
  return xxs_pair(look_up_quartets(codebook, bytes_of(indices.x)),
                  look_up_quartets(codebook, bytes_of(indices.y)), field32(block, 66 + 4 * pair),
                  field_half(block, 0) * 0.25);
}

// unit 2, indices 32, signs 32, the indices' high crumbs 8, a scale of 4 bits for each group 8
Pair decode_iq2_s(Address block, uint pair, Address codebook) {
  const uvec4 high = uvec4(field8(block, 66 + pair)) >> uvec4(0, 2, 4, 6) & 3u;
  const uvec4 indices = bytes_of(field32(block, 2 + 4 * pair)) | high << 8;
  return signed_pair(look_up_octets(codebook, indices.xy), look_up_octets(codebook, indices.zw),
                     field32(block, 34 + 4 * pair),
                     odd_steps(field_half(block, 0) * 0.125, nibbles_of(field8(block, 74 + pair))));
}

// unit 2, an index of nine bits and seven signs for each octet 64, a scale for each group 8
Pair decode_iq2_xs(Address block, uint pair, Address codebook) {
  const uvec4 octets = field64(block, 2 + 8 * pair).xxyy >> uvec4(0, 16, 0, 16);
  return signed_pair(look_up_octets(codebook, octets.xy & 511u),
                     look_up_octets(codebook, octets.zw & 511u), with_parity(octets >> 9 & 127u),
                     odd_steps(field_half(block, 0) * 0.125, nibbles_of(field8(block, 66 + pair))));
}

// unit 2, and for each pair: indices 4, signs and scale 4
Pair decode_iq2_xxs(Address block, uint pair, Address codebook) {
  const uvec2 words = field64(block, 2 + 8 * pair);
  const uvec4 indices = bytes_of(words.x);
  return xxs_pair(look_up_octets(codebook, indices.xy), look_up_octets(codebook, indices.zw),
                  words.y, field_half(block, 0) * 0.125);
}

/// IQ1 has -1, 0 and 1, which one bit moves 1/8 up or down. In eighths and above zero_level(), its
/// codebook holds them moved down: 0, 8 and 16.
Pair shifted_pair(Address codebook, uvec4 indices, uvec4 is_down, vec2 steps) {
  const uvec4 up = (1 - is_down) * 0x02020202u;
  return pair_of(look_up_octets(codebook, indices.xy) + up.xxyy,
                 look_up_octets(codebook, indices.zw) + up.zzww, steps * 0.125);
}

// indices 32, three more bits and the shift for each 16, and four words of 2 bytes, each with four
// scales of 3 bits and above them a quarter of the unit
Pair decode_iq1_m(Address block, uint pair, Address codebook) {
  const uvec4 high = uvec4(field16(block, 32 + 2 * pair)) >> uvec4(0, 4, 8, 12);
  const uvec2 words = field64(block, 48);
  const uvec4 quarters = (words.xxyy >> uvec4(12, 28, 12, 28) & 15u) << uvec4(0, 4, 8, 12);
  const uint scales = (pair < 4 ? words.x : words.y) >> ((pair & 2) * 8 + pair % 2 * 6);
  return shifted_pair(codebook, bytes_of(field32(block, 4 * pair)) | (high & 7u) << 8,
                      high >> 3 & 1u,
                      odd_steps(low_half(quarters.x | quarters.y | quarters.z | quarters.w),
                                uvec2(scales, scales >> 3) & 7u));
}

// unit 2, indices 32, and for each pair 2: three more bits of each index, a scale of 3, the shift
Pair decode_iq1_s(Address block, uint pair, Address codebook) {
  const uint word = field16(block, 34 + 2 * pair);
  const uvec4 high = uvec4(word) >> uvec4(0, 3, 6, 9) & 7u;
  return shifted_pair(codebook, bytes_of(field32(block, 2 + 4 * pair)) | high << 8,
                      uvec4(word >> 15), odd_steps(field_half(block, 0), uvec2(word >> 12 & 7)));
}
