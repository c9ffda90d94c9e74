// The parameters of both pooling shaders, in which a thread writes one element.
#include "conv/images.glsl"
#include "glsl/math.glsl"

layout(constant_id = 0) const uint kDtype = 0;
layout(constant_id = 1) const bool kIsMax = false;

PARAMETERS {
  Images x;  // or dx
  Images y;  // or dy
  Address winners;  // for the gradient of max: each window's choice, as an index into its plane
  Digits written;
  ivec2 x_size;
  ivec2 y_size;
  ivec2 kernel_size;
  ivec2 stride;
  ivec2 padding;
  ivec2 dilation;
  uint channels;
  uint count;
  bool counts_padding;
};

Address pixel_of(Images images, uint plane, ivec2 place) {
  return element_of(images, uvec4(plane / channels, plane % channels, place), kDtype);
}

float divisor_of(ivec2 window) {
  const ivec2 corner = window * stride - padding;
  const ivec2 margin = counts_padding ? padding : ivec2(0);
  const ivec2 sides = min(corner + kernel_size, x_size + margin) - max(corner, -margin);
  return float(sides.x) * float(sides.y);
}
