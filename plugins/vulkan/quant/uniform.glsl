// The block types whose values are evenly spaced. Each comment lists a block's fields, with their
// bytes. `pair` counts within the block.

// step 2, [minimum 2], [fifth bits 4], nibbles 16
Pair decode_nibbles(Address block, bool has_minimum, bool has_fifth_bits) {
  const vec2 scales = unpackHalf2x16(has_minimum ? field32(block, 0) : field16(block, 0));
  const uint header = has_minimum ? 4 : 2;
  const uint fifth = has_fifth_bits ? field32(block, header) : 0;
  const uvec4 nibbles = field128(block, header + (has_fifth_bits ? 4 : 0));
  return pair_of(byte_fields(nibbles, 0, 4) | bits_as_bytes(fifth) << 4,
                 byte_fields(nibbles, 4, 4) | bits_as_bytes(fifth >> 16) << 4, scales.xx,
                 has_minimum ? scales.yy : vec2(0));
}

// step 2, levels 32
Pair decode_q8_0(Address block) {
  return pair_of(field128(block, 2), field128(block, 18), vec2(field_half(block, 0)));
}

/// Of 64 bytes in which each 32 hold four runs of 32 two-bit fields: those of the pair's first
/// group at bit 0 of each byte, and those of its second, a run later, at bit 2.
uvec4 crumbs_of(Address bytes, uint pair) {
  return field128(bytes, pair / 4 * 32 + pair % 2 * 16) >> (2 * (pair & 2));
}

// a step and an offset of 4 bits for each group 16, crumbs 64, their units 2 + 2
Pair decode_q2_k(Address block, uint pair) {
  const uvec2 scales = uvec2(field32(block, pair / 2 * 4)) >> (pair % 2 * 8 + uvec2(0, 16));
  const vec2 units = unpackHalf2x16(field32(block, 80));
  const uvec4 crumbs = crumbs_of(at(block, 16), pair);
  return pair_of(byte_fields(crumbs, 0, 2), byte_fields(crumbs, 2, 2), units.x * vec2(scales & 15u),
                 -(units.y * vec2(scales >> 4 & 15u)));
}

// third bits 32, crumbs 64, the steps' low nibbles 8, their high crumbs 4, their unit 2
Pair decode_q3_k(Address block, uint pair) {
  const uvec4 third = field128(block, pair % 2 * 16) >> (pair & 6);
  const uvec4 crumbs = crumbs_of(at(block, 32), pair);
  const uvec2 bytes = pair % 2 * 8 + uvec2(0, 16);
  const uvec2 low = uvec2(field32(block, 96 + (pair & 2) * 2)) >> (bytes + (pair & 4)) & 15u;
  const uvec2 high = uvec2(field32(block, 104)) >> (bytes + (pair & 6)) & 3u;
  return pair_of(byte_fields(crumbs, 0, 2) | byte_fields(third, 0, 1) << 2,
                 byte_fields(crumbs, 2, 2) | byte_fields(third, 1, 1) << 2,
                 field_half(block, 108) * (vec2(high << 4 | low) - 32));
}

// units 2 + 2, a step and an offset of 6 bits for each run of 32 elements 12, [fifth bits 32],
// nibbles 128. Runs 0 to 3 have their steps and offsets in the low bits of header.y and header.z.
// Runs 4 to 7 have the two bits that are left there, above a nibble of header.w.
Pair decode_q4_k(Address block, uint pair, bool has_fifth_bits) {
  const uvec4 header = field128(block, 0);
  const uvec4 nibbles = field128(block, (has_fifth_bits ? 48 : 16) + 16 * pair);
  const uvec4 fifth =
      has_fifth_bits ? field128(block, 16 + pair % 2 * 16) >> (pair & 6) : uvec4(0);
  const uvec2 late = header.yz >> 2 & 0x30303030u | header.ww >> uvec2(0, 4) & 0x0f0f0f0fu;
  const uvec2 scales = (pair < 4 ? header.yz : late) >> (8 * (pair & 2));
  const vec2 units = unpackHalf2x16(header.x);
  return pair_of(byte_fields(nibbles, 0, 4) | byte_fields(fifth, 0, 1) << 4,
                 byte_fields(nibbles, 4, 4) | byte_fields(fifth, 1, 1) << 4,
                 units.x * vec2(scales.xx >> uvec2(0, 8) & 63u),
                 -(units.y * vec2(scales.yy >> uvec2(0, 8) & 63u)));
}

// nibbles 128, high crumbs 64, a signed step for each group 16, their unit 2
Pair decode_q6_k(Address block, uint pair) {
  const uvec4 nibbles = field128(block, 16 * pair);
  const uvec4 crumbs = field128(block, 128 + pair / 4 * 32 + pair % 2 * 16) >> (pair & 2);
  const Address scales = at(block, 192 + pair / 4 * 8 + pair % 4);
  const ivec2 steps = bitfieldExtract(ivec2(field8(scales, 0), field8(scales, 4)), 0, 8);
  return pair_of(byte_fields(nibbles, 0, 4) | byte_fields(crumbs, 0, 2) << 4,
                 byte_fields(nibbles, 4, 4) | byte_fields(crumbs, 4, 2) << 4,
                 field_half(block, 208) * vec2(steps));
}

// crumbs 64, step 2
Pair decode_tq2_0(Address block, uint pair) {
  const uvec4 crumbs = crumbs_of(block, pair);
  return pair_of(byte_fields(crumbs, 0, 2), byte_fields(crumbs, 2, 2),
                 vec2(field_half(block, 64)));
}

/// A byte over 256 is a fraction, and a trit is one of its digits in base 3. Two bytes of a word
/// are multiplied at once, each with 16 bits of room.
uvec4 trits_of(Address block, uint group) {
  uvec4 bytes;
  uvec4 powers = uvec4(1, 3, 9, 27);
  if (group == 15) {
    bytes = uvec4(field32(block, 48));
  } else {
    bytes = field128(block, group < 10 ? group % 2 * 16 : 32);
    const uint digit = group < 10 ? group / 2 : group - 10;
    powers = uvec4(digit == 4 ? 81 : bits_at(0x1b090301u, 8 * digit, 8));
  }
  const uint kEven = 0x00ff00ffu;
  const uvec4 even = ((bytes & kEven) * powers & kEven) * 3;
  const uvec4 odd = ((bytes >> 8 & kEven) * powers & kEven) * 3;
  return even >> 8 & kEven | odd & ~kEven;
}

// five trits in each of 32 bytes, five in each of 16, four in each of 4, step 2
Pair decode_tq1_0(Address block, uint pair) {
  return pair_of(trits_of(block, 2 * pair), trits_of(block, 2 * pair + 1),
                 vec2(field_half(block, 52)));
}
