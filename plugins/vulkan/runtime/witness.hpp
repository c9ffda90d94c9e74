// Synchronization validation sees descriptors, and kernels use addresses. So while validating, each
// of a kernel's accesses is shown to the layer as a dispatch of no groups with a descriptor for the
// same bytes. The layer then judges the barriers.
#pragma once

#include "pipelines/pipelines.hpp"
#include "queue/hazards.hpp"

namespace vulkan {

class Witness {
 public:
  Witness(const Device& device, Pipelines& pipelines);

  /// This unbinds the kernels' pipeline and descriptors.
  void show(VkCommandBuffer commands, std::span<const Access> accesses);

 private:
  void show(VkCommandBuffer commands, const Access& access);

  const Device& device_;
  Pipelines& pipelines_;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  Cleanup cleanup_;
};

}  // namespace vulkan
