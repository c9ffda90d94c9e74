#pragma once

#include "device/functions.hpp"
#include "device/log.hpp"

namespace vulkan {

/// The loader and a VkInstance. Where there is no loader or no driver, it throws "unavailable".
class Instance {
 public:
  /// With `validate`, what the validation layer finds goes to the log as errors.
  Instance(bool validate, Log log);

  PFN_vkVoidFunction find(const char* function) const { return find_(handle_, function); }
  std::vector<VkPhysicalDevice> physical_devices() const;

  Functions vk;

 private:
  void require_validation_layer() const;

  Log log_;
  PFN_vkGetInstanceProcAddr find_;
  VkInstance handle_ = VK_NULL_HANDLE;
  Cleanup cleanup_;
};

}  // namespace vulkan
