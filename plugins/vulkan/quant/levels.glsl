// The block types in which a nibble chooses one of sixteen levels. Their codebook has a word for
// each byte, with its low nibble's level at bit 0 and its high nibble's at bit 16.

/// The levels of 16 low nibbles, and of the 16 high ones.
Pair look_up_nibbles(Address codebook, uvec4 bytes, vec2 steps) {
  uvec4 early = uvec4(0);
  uvec4 late = uvec4(0);
  [[unroll]] for (uint word = 0; word < 4; ++word) {
    const uvec4 entries = 4 * (uvec4(bytes[word]) >> uvec4(0, 8, 16, 24) & 255u);
    early[word] = load32(at(codebook, entries.x)) | load32(at(codebook, entries.y)) << 8;
    late[word] = load32(at(codebook, entries.z)) | load32(at(codebook, entries.w)) << 8;
  }
  return pair_of(early & 0xffffu | late << 16, early >> 16 | late & 0xffff0000u, steps);
}

// step 2, nibbles 16
Pair decode_iq4_nl(Address block, Address codebook) {
  return look_up_nibbles(codebook, field128(block, 2), vec2(field_half(block, 0)));
}

// unit 2, the steps' high crumbs 2, their low nibbles 4, nibbles 128
Pair decode_iq4_xs(Address block, uint pair, Address codebook) {
  const uvec2 header = field64(block, 0);
  const uint scale = bits_at(header.x, 16 + 2 * pair, 2) << 4 | bits_at(header.y, 4 * pair, 4);
  return look_up_nibbles(codebook, field128(block, 8 + 16 * pair),
                         vec2(low_half(header.x) * (float(scale) - 32)));
}

// exponent 1, nibbles 16. The levels count halves, so the step is 2^(exponent - 128).
Pair decode_mxfp4(Address block, Address codebook) {
  const uint exponent = field8(block, 0);
  const uint step = exponent < 2 ? 0x200000u << exponent : (exponent - 1) << 23;
  return look_up_nibbles(codebook, field128(block, 1), vec2(uintBitsToFloat(step)));
}

/// Half of an 8-bit float E4M3 without its sign. GGUF reads 0x7f, which is its NaN, as 0.
float half_of_e4m3(uint byte) {
  const uint exponent = bits_at(byte, 3, 4);
  const uint significand = byte == 0x7f ? 0 : byte & 7 | (exponent == 0 ? 0 : 8);
  return ldexp(float(significand), int(max(exponent, 1)) - 11);
}

// a step for each group 4, nibbles 32. A group has both nibbles of 8 bytes.
Pair decode_nvfp4(Address block, uint pair, Address codebook) {
  const uint scales = field16(block, 2 * pair);
  const Pair nibbles = look_up_nibbles(codebook, field128(block, 4 + 16 * pair), vec2(0));
  return pair_of(uvec4(nibbles.first.levels.xy, nibbles.second.levels.xy),
                 uvec4(nibbles.first.levels.zw, nibbles.second.levels.zw),
                 vec2(half_of_e4m3(scales & 255), half_of_e4m3(scales >> 8)));
}
