#include "device/device.hpp"

#include "shaders.hpp"

namespace vulkan {
namespace {

Adapter restricted(Adapter adapter, const Options& options) {
  Features& features = adapter.features;
  features.subgroups &= options.allows(Ability::subgroups);
  features.dot_products &= options.allows(Ability::dot_products);
  features.cooperative_matrices &= features.subgroups &&
                                   options.allows(Ability::cooperative_matrices) &&
                                   shaders::quantized_cooperative.built();
  if (!options.allows(Ability::float_controls)) adapter.float_controls = {};
  if (!options.allows(Ability::import)) adapter.import_alignment = 0;
  return adapter;
}

bool shares_memory(const Adapter& adapter) {
  return adapter.features.software ||
         adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
}

}  // namespace

Device::Device(const Options& options, Log host_log)
    : log(host_log),
      instance(options.validate, log),
      adapter(restricted(choose_adapter(instance, options.device), options)),
      unified(shares_memory(adapter) && options.allows(Ability::unified_memory)),
      validating(options.validate),
      vk(instance.vk) {
  const float priority = 0.5F;
  const VkDeviceQueueCreateInfo queue_info{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = adapter.queue_family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = &queue_info};
  VkPhysicalDeviceVulkan11Features v11{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
      .storageBuffer16BitAccess = VK_TRUE};
  VkPhysicalDeviceVulkan12Features v12{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .storageBuffer8BitAccess = VK_TRUE,
      .bufferDeviceAddress = VK_TRUE};
  chain(info, v11);
  chain(info, v12);

  std::vector<const char*> extensions;
  for (const char* extension :
       {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME,
        VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME}) {
    if (adapter.has(extension)) extensions.push_back(extension);
  }
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
      .shaderIntegerDotProduct = VK_TRUE};
  if (adapter.features.dot_products) {
    extensions.push_back(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
    chain(info, dot);
  }
#ifdef VK_KHR_cooperative_matrix
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
      .cooperativeMatrix = VK_TRUE};
  VkPhysicalDeviceSubgroupSizeControlFeatures sizes{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
      .computeFullSubgroups = VK_TRUE};
  if (adapter.features.cooperative_matrices) {
    extensions.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
    extensions.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
    chain(info, matrices);
    chain(info, sizes);
    v12.shaderFloat16 = VK_TRUE;
    v12.vulkanMemoryModel = VK_TRUE;
    // With that model on, the atomic that records a fault needs this.
    v12.vulkanMemoryModelDeviceScope = VK_TRUE;
  }
#endif
  info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();

  check(vk.CreateDevice(adapter.handle, &info, nullptr, &handle), "vkCreateDevice");
#define FIND_FUNCTION(name) \
  vk.name = reinterpret_cast<PFN_vk##name>(vk.GetDeviceProcAddr(handle, "vk" #name));
  DEVICE_FUNCTIONS(FIND_FUNCTION)
#undef FIND_FUNCTION
  cleanup_.add([this] { vk.DestroyDevice(handle, nullptr); });
  log(FERRULE_LOG_DEBUG,
      std::string(adapter.properties.deviceName) + ", on " + adapter.driver +
          (adapter.features.dot_products ? ", dot products" : "") +
          (adapter.features.cooperative_matrices ? ", cooperative matrices" : ""));
  vk.GetDeviceQueue(handle, adapter.queue_family, 0, &queue);
}

}  // namespace vulkan
