// The file is the driver's bytes and then their checksum, since drivers crash on damaged data.
#include "pipelines/disk_cache.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <functional>
#include <sstream>
#include <string_view>

namespace vulkan {
namespace {

namespace fs = std::filesystem;

/// A larger file is mostly the shaders of older versions, and is begun afresh.
constexpr uint64_t kLargestCache = 64 << 20;

uint64_t checksum(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

std::string file_name(const VkPhysicalDeviceProperties& device) {
  std::ostringstream name;
  name << std::hex << device.vendorID << '-' << device.deviceID << '-'
       << checksum({reinterpret_cast<const char*>(device.pipelineCacheUUID), VK_UUID_SIZE})
       << ".pipelines";
  return name.str();
}

std::string read_intact(const fs::path& path) {
  std::error_code error;
  uint64_t stored = 0;
  const uint64_t size = fs::file_size(path, error);
  if (error || size <= sizeof stored || size > kLargestCache) return {};
  std::string bytes(size - sizeof stored, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), std::ssize(bytes)).read(reinterpret_cast<char*>(&stored), sizeof stored);
  return file && stored == checksum(bytes) ? bytes : std::string();
}

bool replace_file(const fs::path& path, const std::string& bytes) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  std::string temporary = path.string() + ".XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return false;
  const bool whole = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  if (close(file) == 0 && whole && std::rename(temporary.c_str(), path.c_str()) == 0) return true;
  fs::remove(temporary, error);
  return false;
}

}  // namespace

DiskCache::DiskCache(const Device& device, const fs::path& folder) : device_(device) {
  if (folder.empty()) return;
  path_ = folder / file_name(device.adapter.properties);
  const std::string bytes = read_intact(path_);
  loaded_checksum_ = checksum(bytes);
  const VkPipelineCacheCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                       .initialDataSize = bytes.size(),
                                       .pInitialData = bytes.empty() ? nullptr : bytes.data()};
  guarded(nullptr, [&] {
    handle_ =
        device.make(device.vk.CreatePipelineCache, device.vk.DestroyPipelineCache, info, cleanup_);
  });
}

void DiskCache::save() const {
  if (handle_ == VK_NULL_HANDLE) return;
  const auto get = device_.vk.GetPipelineCacheData;
  size_t size = 0;
  if (get(device_.handle, handle_, &size, nullptr) != VK_SUCCESS) return;
  std::string bytes(size, '\0');
  if (get(device_.handle, handle_, &size, bytes.data()) != VK_SUCCESS) return;
  bytes.resize(size);
  const uint64_t sum = checksum(bytes);
  if (sum == loaded_checksum_) return;
  bytes.append(reinterpret_cast<const char*>(&sum), sizeof sum);
  if (!replace_file(path_, bytes)) device_.log(FERRULE_LOG_DEBUG, "cannot write " + path_.string());
}

}  // namespace vulkan
