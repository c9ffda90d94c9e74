// The host's side of blocks.glsl.
#pragma once

#include "runtime/encoder.hpp"

namespace vulkan {

/// The GGUF types that blocks.glsl decodes.
constexpr bool is_quantized(int32_t dtype) {
  return dtype >= FERRULE_Q4_0 && dtype <= FERRULE_NVFP4;
}

constexpr int64_t kGroupElements = 16;
constexpr int64_t kPairElements = 32;

/// Sets the constants of blocks.glsl, for a tensor that starts at `address`.
void specialize_for_blocks(Launch& launch, const FerruleTensor& blocks, Address address);

/// The type's codebook on the device, or 0 if it has none.
Address codebook_of(Encoder& encoder, int32_t dtype);

}  // namespace vulkan
