#include "device/adapter.hpp"

#include <algorithm>

namespace vulkan {
namespace {

uint32_t kind_of(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
      return FERRULE_DEVICE_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
      return FERRULE_DEVICE_INTEGRATED;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
      return FERRULE_DEVICE_SOFTWARE;
    default:
      return FERRULE_DEVICE_OTHER;
  }
}

/// The largest of the shapes that the shaders can use, or zeros.
MatrixShape best_matrix_shape([[maybe_unused]] const Adapter& adapter) {
  MatrixShape best;
#ifdef VK_KHR_cooperative_matrix
  if (!adapter.has(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) return best;
  const auto list = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      adapter.instance->find("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  const VkCooperativeMatrixPropertiesKHR blank{
      .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
  const auto suits = [](uint32_t size) { return size == 8 || size == 16 || size == 32; };
  for (const auto& shape : enumerate(blank, list, adapter.handle)) {
    if (suits(shape.MSize) && suits(shape.NSize) && suits(shape.KSize) &&
        shape.AType == VK_COMPONENT_TYPE_FLOAT16_KHR && shape.BType == shape.AType &&
        shape.CType == VK_COMPONENT_TYPE_FLOAT32_KHR && shape.ResultType == shape.CType &&
        shape.scope == VK_SCOPE_SUBGROUP_KHR &&
        shape.MSize * shape.NSize * shape.KSize > best.m * best.n * best.k) {
      best = {shape.MSize, shape.NSize, shape.KSize};
    }
  }
#endif
  return best;
}

}  // namespace

Adapter::Adapter(const Instance& owner, VkPhysicalDevice physical)
    : instance(&owner), handle(physical) {
  const Functions& vk = instance->vk;
  vk.GetPhysicalDeviceProperties(handle, &properties);
  if (properties.apiVersion < VK_API_VERSION_1_2) {
    lacks = "Vulkan 1.2";
    return;
  }
  for (const auto& extension :
       enumerate(VkExtensionProperties{}, vk.EnumerateDeviceExtensionProperties, handle, nullptr)) {
    extensions.insert(extension.extensionName);
  }
  query_memory();
  query_properties();
  query_features();
  query_queues();
}

void Adapter::query_memory() {
  VkPhysicalDeviceMemoryProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  instance->vk.GetPhysicalDeviceMemoryProperties2(handle, &all);
  memory = all.memoryProperties;
  const auto local_bytes = [](const VkMemoryHeap& candidate) {
    return (candidate.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0 ? candidate.size : 0;
  };
  for (uint32_t i = 1; i < memory.memoryHeapCount; ++i) {
    if (local_bytes(memory.memoryHeaps[i]) > local_bytes(memory.memoryHeaps[heap])) heap = i;
  }
}

void Adapter::query_properties() {
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceMaintenance4Properties buffers{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
      .maxBufferSize = UINT64_MAX};
  VkPhysicalDeviceExternalMemoryHostPropertiesEXT host{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
  chain(all, v11);
  chain(all, v12);
  if (has(VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) chain(all, buffers);
  if (has(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME)) chain(all, host);
  instance->vk.GetPhysicalDeviceProperties2(handle, &all);

  driver = v12.driverInfo;
  largest_allocation =
      std::min({v11.maxMemoryAllocationSize, buffers.maxBufferSize, memory.memoryHeaps[heap].size});
  import_alignment = host.minImportedHostPointerAlignment;
  float_controls = {.special_values = v12.shaderSignedZeroInfNanPreserveFloat32 != 0,
                    .denormals = v12.shaderDenormPreserveFloat32 != 0,
                    .round_to_even = v12.shaderRoundingModeRTEFloat32 != 0};

  const VkPhysicalDeviceLimits& limits = properties.limits;
  constexpr VkSubgroupFeatureFlags kOperations = VK_SUBGROUP_FEATURE_BASIC_BIT |
                                                 VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
                                                 VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  features = {.max_threads = std::min(limits.maxComputeWorkGroupInvocations,
                                      limits.maxComputeWorkGroupSize[0]),
              .shared_bytes = limits.maxComputeSharedMemorySize,
              .subgroup_size = v11.subgroupSize,
              .software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU,
              .subgroups = (v11.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                           (v11.subgroupSupportedOperations & kOperations) == kOperations};
}

void Adapter::query_features() {
  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  chain(all, v11);
  chain(all, v12);
  if (has(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) chain(all, sizes);
  if (has(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME)) chain(all, dot);
  instance->vk.GetPhysicalDeviceFeatures2(handle, &all);

  if (!v11.storageBuffer16BitAccess) lacks = "storageBuffer16BitAccess";
  if (!v12.storageBuffer8BitAccess) lacks = "storageBuffer8BitAccess";
  if (!v12.bufferDeviceAddress) lacks = "bufferDeviceAddress";
  features.dot_products = dot.shaderIntegerDotProduct != 0;
  features.matrix_shape = best_matrix_shape(*this);
  features.cooperative_matrices =
      features.matrix_shape.m != 0 && features.subgroups && v12.shaderFloat16 != 0 &&
      v12.vulkanMemoryModel != 0 && v12.vulkanMemoryModelDeviceScope != 0 &&
      sizes.computeFullSubgroups != 0 && features.max_threads >= 4 * features.subgroup_size &&
      features.shared_bytes >= 32768;
}

void Adapter::query_queues() {
  const auto families = enumerate(VkQueueFamilyProperties{},
                                  instance->vk.GetPhysicalDeviceQueueFamilyProperties, handle);
  // A queue without graphics does not hold up the desktop.
  const auto merit = [](const VkQueueFamilyProperties& family) {
    if ((family.queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) return 0;
    return (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0 ? 2 : 1;
  };
  const auto best = std::ranges::max_element(families, {}, merit);
  if (best == families.end() || merit(*best) == 0) {
    lacks = "a compute queue";
    return;
  }
  queue_family = static_cast<uint32_t>(best - families.begin());
  timestamp_bits = best->timestampValidBits;
}

std::optional<uint64_t> Adapter::budget() const {
  if (!has(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) return std::nullopt;
  VkPhysicalDeviceMemoryProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
  VkPhysicalDeviceMemoryBudgetPropertiesEXT now{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
  chain(all, now);
  instance->vk.GetPhysicalDeviceMemoryProperties2(handle, &all);
  return now.heapBudget[heap] - std::min(now.heapBudget[heap], now.heapUsage[heap]);
}

FerruleDevice Adapter::describe() const {
  const uint64_t total = memory.memoryHeaps[heap].size;
  return {.struct_size = sizeof(FerruleDevice),
          .index = index,
          .kind = kind_of(properties.deviceType),
          .name = properties.deviceName,
          .total_bytes = total,
          .free_bytes = std::min(total, budget().value_or(total)),
          .largest_allocation = largest_allocation};
}

}  // namespace vulkan
