// The host's side of heads.glsl.
#pragma once

#include "common/tensors.hpp"

namespace vulkan {

struct Heads {
  Heads(const FerruleTensor& tensor, Address address)
      : data(address),
        strides{stride(tensor, 0), stride(tensor, 1), stride(tensor, 2), stride(tensor, 3)} {}

  Address data;
  std::array<Stride, 4> strides;
};

}  // namespace vulkan
