#version 460
#include "glsl/kernel.glsl"

layout(constant_id = 0) const uint kDtype = 0;

PARAMETERS {
  Address y;
  uint count;
  float value;
};

void main() {
  const uint i = global_index();
  if (i < count) store_float(at(y, i, size_of(kDtype)), kDtype, value);
}
