#pragma once

#include <cstddef>
#include <span>

#include "device/device.hpp"

namespace vulkan {

/// No device's nonCoherentAtomSize, or alignment of a descriptor's offset, is larger.
constexpr uint64_t kAlignment = 256;

constexpr uint64_t round_up(uint64_t bytes, uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

enum class Use {
  tensors,     // local to the device, and mapped if memory is unified
  parameters,  // mapped and coherent, and local to the device if that can be had
  upload,      // mapped and coherent
  download     // mapped, and cached if that can be had
};

/// One allocation of the driver's, under one VkBuffer.
class Block {
 public:
  Block(const Device& device, Use use, uint64_t bytes);
  /// Imports whole pages of the host's memory.
  Block(const Device& device, std::span<const std::byte> pages);

  VkBuffer buffer() const { return buffer_; }
  uint64_t address() const { return address_; }
  uint64_t size() const { return size_; }

  bool is_mapped() const { return mapping_ != nullptr; }
  /// The host reads uncached memory so slowly that a copy by the device is faster.
  bool is_cached() const { return is_mapped() && has(VK_MEMORY_PROPERTY_HOST_CACHED_BIT); }

  /// For a mapped block. The device must be done with the range, to the nearest kAlignment.
  void write(uint64_t offset, std::span<const std::byte> source) const;
  void read(uint64_t offset, std::span<std::byte> destination) const;

 private:
  bool has(VkMemoryPropertyFlags flag) const { return (flags_ & flag) != 0; }
  VkMemoryRequirements make_buffer(const void* next);
  VkResult allocate(uint32_t type, uint64_t bytes, const void* next);
  void bind();
  VkMappedMemoryRange range_around(uint64_t offset, uint64_t bytes) const;

  const Device& device_;
  uint64_t size_;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  VkDeviceMemory memory_ = VK_NULL_HANDLE;
  VkMemoryPropertyFlags flags_ = 0;
  uint64_t address_ = 0;
  std::byte* mapping_ = nullptr;
  Cleanup cleanup_;
};

/// What the host holds as a handle: a range of a block.
struct Buffer {
  const Block* block;
  uint64_t offset;
  uint64_t size;
  uint64_t last_use = 0;  // the serial of the last batch that touches these bytes
  bool imported = false;
};

}  // namespace vulkan
