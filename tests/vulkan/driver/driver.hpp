// A stand-in for libvulkan.so.1. It passes calls to the real one's software device, but shows that
// device as other hardware, counts what it is asked, and fails on demand.
#pragma once

#include <vulkan/vulkan_core.h>

#include <string>
#include <vector>

struct Gpu {
  std::string name;
  VkPhysicalDeviceType type;
  uint32_t version = VK_API_VERSION_1_2;
};

struct Driver {
  std::vector<Gpu> gpus{{"llvmpipe (test)", VK_PHYSICAL_DEVICE_TYPE_CPU}};
  /// Where memory is not coherent, bytes cross only when they are flushed or invalidated.
  std::vector<VkMemoryPropertyFlags> memory_types{
      VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
      VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT};
  uint64_t largest_allocation = UINT64_MAX;
  bool loses_device_on_submit = false;
  bool loses_device_on_wait = false;
  bool drops_barriers = false;
  /// What a pipeline cache gives to be saved, and what the last one was made from.
  std::string cache_to_save;
  std::string loaded_cache;

  struct Counts {
    int submissions = 0;
    int waits = 0;
    int barriers = 0;
    int allocations = 0;
    int imports = 0;
    int pipelines = 0;
    uint32_t most_groups = 0;
  } counts;
};

extern "C" Driver* test_driver();
