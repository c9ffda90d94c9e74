// The Vulkan functions that the plugin calls. They are looked up, not linked, so that the library
// loads on a machine without Vulkan and can say so.
#pragma once

#include <vulkan/vulkan_core.h>

#include <functional>
#include <vector>

#include "device/failure.hpp"

// clang-format off
#define INSTANCE_FUNCTIONS(X)                                                                      \
  X(CreateDebugUtilsMessengerEXT) X(DestroyDebugUtilsMessengerEXT) X(CreateDevice)                 \
  X(DestroyInstance) X(EnumerateDeviceExtensionProperties) X(EnumeratePhysicalDevices)             \
  X(GetDeviceProcAddr) X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceMemoryProperties2)         \
  X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2)                                   \
  X(GetPhysicalDeviceQueueFamilyProperties)

#define DEVICE_FUNCTIONS(X)                                                                        \
  X(DestroyDevice) X(DeviceWaitIdle) X(GetDeviceQueue) X(QueueSubmit)                              \
  X(AllocateMemory) X(FreeMemory) X(MapMemory) X(FlushMappedMemoryRanges)                          \
  X(InvalidateMappedMemoryRanges) X(GetMemoryHostPointerPropertiesEXT)                             \
  X(CreateBuffer) X(DestroyBuffer) X(BindBufferMemory) X(GetBufferMemoryRequirements)              \
  X(GetBufferDeviceAddress)                                                                        \
  X(CreateFence) X(DestroyFence) X(GetFenceStatus) X(ResetFences) X(WaitForFences)                 \
  X(CreateCommandPool) X(DestroyCommandPool) X(ResetCommandPool) X(AllocateCommandBuffers)         \
  X(BeginCommandBuffer) X(EndCommandBuffer)                                                        \
  X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout) X(CreateDescriptorPool)               \
  X(DestroyDescriptorPool) X(AllocateDescriptorSets) X(UpdateDescriptorSets)                       \
  X(CreatePipelineLayout) X(DestroyPipelineLayout) X(CreateShaderModule) X(DestroyShaderModule)    \
  X(CreateComputePipelines) X(DestroyPipeline)                                                     \
  X(CreatePipelineCache) X(DestroyPipelineCache) X(GetPipelineCacheData)                           \
  X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults)                                    \
  X(CmdBindDescriptorSets) X(CmdBindPipeline) X(CmdCopyBuffer) X(CmdDispatch)                      \
  X(CmdPipelineBarrier) X(CmdPushConstants) X(CmdPushDescriptorSetKHR) X(CmdResetQueryPool)        \
  X(CmdWriteTimestamp)
// clang-format on

namespace vulkan {

/// Those of an extension that is not enabled are null.
struct Functions {
#define DECLARE_FUNCTION(name) PFN_vk##name name = nullptr;
  INSTANCE_FUNCTIONS(DECLARE_FUNCTION)
  DEVICE_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
};

/// Asks for the count, and then for the items.
template <typename Item, typename Function, typename... Arguments>
std::vector<Item> enumerate(const Item& blank, Function function, Arguments... arguments) {
  uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Item> items(count, blank);
  if (count > 0) function(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

/// Puts `item` after `head` in a pNext chain.
template <typename Head, typename Item>
void chain(Head& head, Item& item) {
  item.pNext = const_cast<void*>(head.pNext);
  head.pNext = &item;
}

/// Destroys an object's handles, last first, even if its constructor throws.
class Cleanup {
 public:
  Cleanup() = default;
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  ~Cleanup() {
    for (; !steps_.empty(); steps_.pop_back()) steps_.back()();
  }
  void add(std::function<void()> step) { steps_.push_back(std::move(step)); }

 private:
  std::vector<std::function<void()>> steps_;
};

}  // namespace vulkan
