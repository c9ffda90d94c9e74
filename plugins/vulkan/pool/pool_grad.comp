#version 460
// An element of dx gathers from the windows that cover it, so nothing is added atomically.
#include "glsl/kernel.glsl"
#include "pool/windows.glsl"

void main() {
  if (global_index() >= count) return;
  const uvec3 index = digits_of(global_index(), written);
  const ivec2 padded = ivec2(index.yz) + padding;
  const ivec2 first = (max(padded - (kernel_size - 1) * dilation, 0) + stride - 1) / stride;
  const ivec2 end = min(padded / stride + 1, y_size);

  float sum = 0;
  for (int row = first.x; row < end.x; ++row) {
    for (int column = first.y; column < end.y; ++column) {
      const uint window = (index.x * y_size.x + row) * y_size.y + column;
      if (kIsMax && load32(at(winners, window, 4)) != index.y * x_size.y + index.z) continue;
      const float dy = load_float(pixel_of(y, index.x, ivec2(row, column)), kDtype);
      sum += kIsMax ? dy : exact_div(dy, divisor_of(ivec2(row, column)));
    }
  }
  store_float(pixel_of(x, index.x, ivec2(index.yz)), kDtype, sum);
}
