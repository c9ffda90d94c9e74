#pragma once

#include "device/adapter.hpp"
#include "device/options.hpp"

namespace vulkan {

/// A logical device and its one queue. Each context has its own.
class Device {
 public:
  Device(const Options& options, Log host_log);

  /// Makes an object with one of Vulkan's create functions, and has `cleanup` destroy it.
  template <typename Handle, typename Info, typename Destroy>
  Handle make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
              Destroy destroy, const Info& info, Cleanup& cleanup) const {
    Handle made{};
    check(create(handle, &info, nullptr, &made), "a vkCreate function");
    cleanup.add([=, this] { destroy(handle, made, nullptr); });
    return made;
  }

  const Log log;
  const Instance instance;
  /// Less what the options disable.
  const Adapter adapter;
  /// Whether tensors lie in the host's memory, so that it can map them at no cost to the device.
  const bool unified;
  const bool validating;
  Functions vk;
  VkDevice handle = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;

 private:
  Cleanup cleanup_;
};

}  // namespace vulkan
