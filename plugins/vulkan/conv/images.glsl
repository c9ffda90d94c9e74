// Tensors of four dimensions, for kernels that find each element anew. images.hpp has the same
// structs.

/// Strides count elements, and an offset fits 32 bits, which makes it four multiply-adds.
struct Images {
  Address data;
  uvec2 outer_strides;
  uvec2 inner_strides;
};

Address element_of(Images images, uvec4 index, uint dtype) {
  const uvec4 offsets = index * uvec4(images.outer_strides, images.inner_strides);
  return at(images.data, offsets.x + offsets.y + offsets.z + offsets.w, size_of(dtype));
}

/// Divides a number below 2^31 by a multiplication, since GPUs have no integer divider.
struct Divisor {
  uint value;
  uint multiplier;
  uint shift;
};

uint divide(uint n, Divisor divisor) {
  uint high;
  uint low;
  umulExtended(n, divisor.multiplier, high, low);
  return (high + n) >> divisor.shift;
}

/// Takes apart a row-major index into [any, height, width].
struct Digits {
  Divisor height;
  Divisor width;
};

uvec3 digits_of(uint index, Digits digits) {
  const uint rows = divide(index, digits.width);
  const uint planes = divide(rows, digits.height);
  return uvec3(planes, rows - planes * digits.height.value, index - rows * digits.width.value);
}
