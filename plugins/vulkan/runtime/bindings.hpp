#pragma once

#include "memory/block.hpp"

namespace vulkan {

/// The push constants of glsl/kernel.glsl.
struct Piece {
  uint32_t first_group;
  uint32_t op;
};

/// The one layout and descriptor set of all kernels: parameters at a dynamic offset, and the fault.
class Bindings {
 public:
  Bindings(const Device& device, const Block& parameters, const Block& fault);

  VkPipelineLayout layout = VK_NULL_HANDLE;
  VkDescriptorSet set = VK_NULL_HANDLE;

 private:
  Cleanup cleanup_;
};

}  // namespace vulkan
