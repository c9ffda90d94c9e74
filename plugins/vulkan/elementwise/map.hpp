#pragma once

#include <array>

#include "common/walk.hpp"

namespace vulkan {

/// An op's attributes, as the bits of f32, i32 or i64 to suit its tensors.
using Scalars = std::array<uint32_t, 4>;

/// y = op(inputs), for up to three inputs of y's shape and of any plain dtypes.
void map(Encoder& encoder, uint32_t op, const FerruleTensor& y,
         std::span<const FerruleTensor> inputs, const Scalars& scalars = {});

}  // namespace vulkan
