// A physical device, and what it can do.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "device/features.hpp"
#include "device/instance.hpp"
#include "ferrule/plugin_device.h"

namespace vulkan {

/// The execution modes for f32 that the device offers. Without them, a driver does as it likes.
struct FloatControls {
  bool special_values = false;  // -0, infinities and NaN
  bool denormals = false;
  bool round_to_even = false;
};

struct Adapter {
  Adapter(const Instance& owner, VkPhysicalDevice physical);

  bool has(const char* extension) const { return extensions.contains(extension); }
  /// What the tensors' heap can still give to this process, if the driver tells.
  std::optional<uint64_t> budget() const;
  /// Its name points into this object.
  FerruleDevice describe() const;

  const Instance* instance;
  VkPhysicalDevice handle;
  uint32_t index = 0;
  std::string lacks;  // what it would need to run the plugin, or nothing

  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::set<std::string> extensions;
  std::string driver;
  Features features;
  FloatControls float_controls;
  uint32_t queue_family = 0;
  uint32_t timestamp_bits = 0;
  uint32_t heap = 0;  // of tensors: the largest that is local to the device
  uint64_t largest_allocation = 0;
  uint64_t import_alignment = 0;  // 0 if the host's memory cannot be imported

 private:
  void query_memory();
  void query_properties();
  void query_features();
  void query_queues();
};

/// The usable ones come first. Throws "unavailable" if there is none at all.
std::vector<Adapter> list_adapters(const Instance& instance);

/// `wanted` is an index, part of a name, or empty for the best real GPU.
Adapter choose_adapter(const Instance& instance, const std::string& wanted);

}  // namespace vulkan
