// The driver's compiled pipelines, kept between runs. A cache only saves time, so no trouble with
// its file is an error.
#pragma once

#include <filesystem>
#include <string>

#include "device/device.hpp"

namespace vulkan {

class DiskCache {
 public:
  /// With an empty folder, nothing is kept.
  DiskCache(const Device& device, const std::filesystem::path& folder);

  VkPipelineCache handle() const { return handle_; }
  /// Replaces the file in one step, so that other processes read the old one or the new one.
  void save() const;

 private:
  const Device& device_;
  std::filesystem::path path_;
  uint64_t loaded_checksum_ = 0;
  VkPipelineCache handle_ = VK_NULL_HANDLE;
  Cleanup cleanup_;
};

}  // namespace vulkan
