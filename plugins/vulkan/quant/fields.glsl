// Reading the fields of a block. A field of n bytes lies at a multiple of min(n, kBlockAlignment),
// so that q4_k in a GGUF file gets 16-byte loads, and a block at an odd address still works.

layout(buffer_reference, buffer_reference_align = 4) readonly buffer FourWords { uvec4 value; };

uint field8(Address block, uint offset) { return load8(at(block, offset)); }

uint field16(Address block, uint offset) {
  if (kBlockAlignment >= 2) return load16(at(block, offset));
  return field8(block, offset) | field8(block, offset + 1) << 8;
}

uint field32(Address block, uint offset) {
  if (kBlockAlignment >= 4) return load32(at(block, offset));
  return field16(block, offset) | field16(block, offset + 2) << 16;
}

uvec2 field64(Address block, uint offset) {
  return uvec2(field32(block, offset), field32(block, offset + 4));
}

Address word_around(Address address) { return Address(address.x & ~3u, address.y); }

uvec4 field128(Address block, uint offset) {
  const Address address = at(block, offset);
  if (kBlockAlignment >= 16) return load128(address);
  if (kBlockAlignment >= 4) return FourWords(address).value;
  // The five aligned words around the field, shifted into place. Where four hold it all, the fifth
  // repeats the fourth, so that no word is read that has none of the field's bytes.
  const uvec4 words = FourWords(word_around(address)).value;
  const uvec4 next = uvec4(words.yzw, load32(word_around(at(address, 15))));
  const uint shift = 8 * (address.x & 3);
  return words >> shift | next << 1 << (31 - shift);
}

float low_half(uint word) { return unpackHalf2x16(word).x; }
float field_half(Address block, uint offset) { return low_half(field16(block, offset)); }

uint bits_at(uint word, uint first, int count) { return bitfieldExtract(word, int(first), count); }

/// From each of 16 bytes, the `count` bits from bit `first` on.
uvec4 byte_fields(uvec4 bytes, uint first, uint count) {
  return bytes >> first & ((1u << count) - 1) * 0x01010101u;
}

/// Bit i of the lowest 16, as the lowest bit of byte i. The factor lays four copies of a nibble
/// seven bits apart, where they cannot carry into each other.
uvec4 bits_as_bytes(uint bits) {
  return (uvec4(bits) >> uvec4(0, 4, 8, 12) & 15u) * 0x00204081u & 0x01010101u;
}

/// 16 consecutive elements, each step * (level - zero_level()) + offset. Levels are signed bytes.
struct Group {
  uvec4 levels;
  float step;
  float offset;
};

/// Two groups that share their bytes, such as the low and the high nibbles of 16.
struct Pair {
  Group first;
  Group second;
};

Pair pair_of(uvec4 first, uvec4 second, vec2 steps, vec2 offsets) {
  return Pair(Group(first, steps.x, offsets.x), Group(second, steps.y, offsets.y));
}

Pair pair_of(uvec4 first, uvec4 second, vec2 steps) {
  return pair_of(first, second, steps, vec2(0));
}
