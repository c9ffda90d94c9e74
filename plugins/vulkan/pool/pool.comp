#version 460
#include "glsl/kernel.glsl"
#include "pool/windows.glsl"

layout(constant_id = 2) const bool kWritesWinners = false;

void main() {
  if (global_index() >= count) return;
  const uvec3 index = digits_of(global_index(), written);
  const ivec2 corner = ivec2(index.yz) * stride - padding;
  const ivec2 first = corner + (max(-corner, 0) + dilation - 1) / dilation * dilation;
  const ivec2 end = min(corner + (kernel_size - 1) * dilation + 1, x_size);

  float sum = 0;
  uint winner = ~0u;
  uint best_bits = kSignBit | kInfinityBits;
  uint best_key = 0;
  for (int row = first.x; row < end.x; row += dilation.x) {
    for (int column = first.y; column < end.y; column += dilation.y) {
      const uint bits = widen(load_bits(pixel_of(x, index.x, ivec2(row, column)), kDtype), kDtype);
      sum += uintBitsToFloat(bits);
      const uint key = float_key(bits == kSignBit ? 0 : bits);  // The zeros tie.
      if (key > best_key) {
        winner = row * x_size.y + column;
        best_bits = bits;
        best_key = key;
      }
    }
  }

  const Address result = pixel_of(y, index.x, ivec2(index.yz));
  if (kWritesWinners) {
    store32(at(winners, global_index(), 4), winner);
  } else if (kIsMax) {
    store_bits(result, kDtype, narrow(best_bits, kDtype));
  } else {
    store_float(result, kDtype, exact_div(sum, divisor_of(ivec2(index.yz))));
  }
}
