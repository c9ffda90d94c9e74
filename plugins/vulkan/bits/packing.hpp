#pragma once

#include "runtime/encoder.hpp"

namespace vulkan {

/// bits = x > 0. Unless it is null, `magnitudes` gets the sum of |x| along each row of an f32
/// matrix.
void pack_rows(Encoder& encoder, const FerruleTensor& x, const FerruleTensor& bits,
               const FerruleTensor* magnitudes = nullptr);

}  // namespace vulkan
