#include "driver.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <string_view>

namespace {

Driver driver;
VkPhysicalDevice software_device;
/// Those of the newest instance and device, so a test has one context at a time.
std::map<std::string, PFN_vkVoidFunction> real_functions;

#define REAL(name) reinterpret_cast<PFN_vk##name>(real_functions.at("vk" #name))

/// The handles of physical devices point into `driver.gpus`.
const Gpu& gpu_of(VkPhysicalDevice handle) { return *reinterpret_cast<const Gpu*>(handle); }

VkResult enumerate_devices(VkInstance instance, uint32_t* count, VkPhysicalDevice* handles) {
  VkPhysicalDevice found[16];
  uint32_t found_count = std::size(found);
  REAL(EnumeratePhysicalDevices)(instance, &found_count, found);
  for (uint32_t i = 0; i < found_count; ++i) {
    VkPhysicalDeviceProperties properties;
    REAL(GetPhysicalDeviceProperties)(found[i], &properties);
    if (std::string_view(properties.deviceName).starts_with("llvmpipe")) software_device = found[i];
  }
  *count = driver.gpus.size();
  for (uint32_t i = 0; handles != nullptr && i < *count; ++i) {
    handles[i] = reinterpret_cast<VkPhysicalDevice>(&driver.gpus[i]);
  }
  return VK_SUCCESS;
}

void get_properties(VkPhysicalDevice handle, VkPhysicalDeviceProperties* properties) {
  REAL(GetPhysicalDeviceProperties)(software_device, properties);
  const Gpu& gpu = gpu_of(handle);
  std::snprintf(properties->deviceName, sizeof properties->deviceName, "%s", gpu.name.c_str());
  properties->deviceType = gpu.type;
  properties->apiVersion = gpu.version;
}

void get_memory_properties(VkPhysicalDevice, VkPhysicalDeviceMemoryProperties2* properties) {
  REAL(GetPhysicalDeviceMemoryProperties2)(software_device, properties);
  VkPhysicalDeviceMemoryProperties& memory = properties->memoryProperties;
  memory.memoryTypeCount = 0;
  for (const auto flags : driver.memory_types)
    memory.memoryTypes[memory.memoryTypeCount++] = {flags};
}

void get_requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements* requirements) {
  REAL(GetBufferMemoryRequirements)(device, buffer, requirements);
  requirements->memoryTypeBits = (1U << driver.memory_types.size()) - 1;
}

struct Memory {
  VkMemoryPropertyFlags flags;
  uint64_t size;
  std::byte* device_bytes;
  std::vector<std::byte> host_bytes;
};
std::map<VkDeviceMemory, Memory> memories;

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info,
                  const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
  if (info->allocationSize > driver.largest_allocation) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  ++driver.counts.allocations;
  for (auto* next = static_cast<const VkBaseInStructure*>(info->pNext); next; next = next->pNext) {
    driver.counts.imports += next->sType == VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT;
  }
  VkMemoryAllocateInfo real = *info;
  real.memoryTypeIndex = 0;
  const VkResult result = REAL(AllocateMemory)(device, &real, callbacks, memory);
  memories[*memory] = {driver.memory_types.at(info->memoryTypeIndex), info->allocationSize};
  return result;
}

VkResult map(VkDevice device, VkDeviceMemory handle, VkDeviceSize offset, VkDeviceSize size,
             VkMemoryMapFlags flags, void** address) {
  Memory& memory = memories.at(handle);
  if ((memory.flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) == 0) return VK_ERROR_MEMORY_MAP_FAILED;
  const VkResult result = REAL(MapMemory)(device, handle, offset, size, flags, address);
  if ((memory.flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0) return result;
  memory.device_bytes = static_cast<std::byte*>(*address);
  memory.host_bytes.resize(memory.size, std::byte{0xa5});
  *address = memory.host_bytes.data();
  return result;
}

template <bool kFlushes>
VkResult exchange_bytes(VkDevice, uint32_t, const VkMappedMemoryRange* range) {
  Memory& memory = memories.at(range->memory);
  if (range->offset % 256 != 0 || range->size % 256 != 0 ||
      range->offset + range->size > memory.size) {
    return VK_ERROR_UNKNOWN;
  }
  std::byte* host = memory.host_bytes.data() + range->offset;
  std::byte* device = memory.device_bytes + range->offset;
  std::memcpy(kFlushes ? device : host, kFlushes ? host : device, range->size);
  return VK_SUCCESS;
}

VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo* info, VkFence fence) {
  ++driver.counts.submissions;
  if (driver.loses_device_on_submit) return VK_ERROR_DEVICE_LOST;
  return REAL(QueueSubmit)(queue, count, info, fence);
}

VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                         uint64_t timeout) {
  ++driver.counts.waits;
  const VkResult result = REAL(WaitForFences)(device, count, fences, all, timeout);
  return driver.loses_device_on_wait ? VK_ERROR_DEVICE_LOST : result;
}

template <typename... Arguments>
void barrier(Arguments... arguments) {
  ++driver.counts.barriers;
  if (!driver.drops_barriers) REAL(CmdPipelineBarrier)(arguments...);
}

void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  driver.counts.most_groups = std::max({driver.counts.most_groups, x, y, z});
  REAL(CmdDispatch)(commands, x, y, z);
}

template <typename... Arguments>
VkResult create_pipelines(Arguments... arguments) {
  ++driver.counts.pipelines;
  return REAL(CreateComputePipelines)(arguments...);
}

VkResult create_cache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                      const VkAllocationCallbacks* callbacks, VkPipelineCache* cache) {
  driver.loaded_cache.assign(static_cast<const char*>(info->pInitialData), info->initialDataSize);
  const VkPipelineCacheCreateInfo empty{info->sType};
  return REAL(CreatePipelineCache)(device, &empty, callbacks, cache);
}

VkResult get_cache(VkDevice, VkPipelineCache, size_t* size, void* data) {
  *size = driver.cache_to_save.size();
  if (data != nullptr) std::memcpy(data, driver.cache_to_save.data(), *size);
  return VK_SUCCESS;
}

PFN_vkVoidFunction find_for_device(VkDevice device, const char* name);

#define REPLACE(name, function) \
  {"vk" #name, reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_vk##name>(function))}
#define REDIRECT(name) \
  REPLACE(name, [](VkPhysicalDevice, auto... rest) { return REAL(name)(software_device, rest...); })

PFN_vkVoidFunction intercept(const char* name, PFN_vkVoidFunction real) {
  static const std::map<std::string, PFN_vkVoidFunction> kReplacements{
      REPLACE(GetDeviceProcAddr, find_for_device),
      REPLACE(EnumeratePhysicalDevices, enumerate_devices),
      REPLACE(GetPhysicalDeviceProperties, get_properties),
      REPLACE(GetPhysicalDeviceMemoryProperties2, get_memory_properties),
      REDIRECT(GetPhysicalDeviceProperties2),
      REDIRECT(GetPhysicalDeviceFeatures2),
      REDIRECT(GetPhysicalDeviceQueueFamilyProperties),
      REDIRECT(EnumerateDeviceExtensionProperties),
      REDIRECT(CreateDevice),
#ifdef VK_KHR_cooperative_matrix
      REDIRECT(GetPhysicalDeviceCooperativeMatrixPropertiesKHR),
#endif
      REPLACE(GetBufferMemoryRequirements, get_requirements),
      REPLACE(AllocateMemory, allocate),
      REPLACE(MapMemory, map),
      REPLACE(FlushMappedMemoryRanges, exchange_bytes<true>),
      REPLACE(InvalidateMappedMemoryRanges, exchange_bytes<false>),
      REPLACE(QueueSubmit, submit),
      REPLACE(WaitForFences, wait_for_fences),
      REPLACE(CmdPipelineBarrier, barrier),
      REPLACE(CmdDispatch, dispatch),
      REPLACE(CreateComputePipelines, create_pipelines),
      REPLACE(CreatePipelineCache, create_cache),
      REPLACE(GetPipelineCacheData, get_cache)};
  const auto replacement = kReplacements.find(name);
  if (real == nullptr || replacement == kReplacements.end()) return real;
  real_functions[name] = real;
  return replacement->second;
}

PFN_vkVoidFunction find_for_device(VkDevice device, const char* name) {
  return intercept(name, REAL(GetDeviceProcAddr)(device, name));
}

}  // namespace

Driver* test_driver() { return &driver; }

// NOLINTNEXTLINE(readability-identifier-naming): Vulkan's names
PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* pName) {
  static const auto kFind = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(REAL_LOADER, RTLD_NOW | RTLD_LOCAL), "vkGetInstanceProcAddr"));
  return intercept(pName, kFind(instance, pName));
}
