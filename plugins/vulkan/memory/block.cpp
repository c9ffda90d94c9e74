#include "memory/block.hpp"

#include <algorithm>
#include <cstring>

namespace vulkan {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags kCoherent = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr auto kHostPages = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;

/// The memory types that would do, best first. Among equals, a driver lists the faster first.
std::vector<uint32_t> memory_types(const Device& device, Use use, uint32_t allowed) {
  VkMemoryPropertyFlags required = kVisible | kCoherent;
  VkMemoryPropertyFlags preferred = 0;
  if (use == Use::tensors) {
    required = kLocal;
    preferred = device.unified ? kVisible : 0;
  } else if (use == Use::parameters) {
    preferred = kLocal;
  } else if (use == Use::download) {
    required = kVisible;
    preferred = kCached;
  }
  const VkPhysicalDeviceMemoryProperties& memory = device.adapter.memory;
  std::vector<uint32_t> types;
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    const auto [flags, heap] = memory.memoryTypes[i];
    const bool ordinary = (flags & ~(kLocal | kVisible | kCoherent | kCached)) == 0;
    if ((allowed >> i & 1) != 0 && ordinary && (flags & required) == required &&
        (use != Use::tensors || heap == device.adapter.heap)) {
      types.push_back(i);
    }
  }
  std::ranges::sort(types, {}, [&](uint32_t i) {
    return std::pair((memory.memoryTypes[i].propertyFlags & preferred) == 0, i);
  });
  return types;
}

}  // namespace

Block::Block(const Device& device, Use use, uint64_t bytes)
    : device_(device), size_(round_up(bytes, kAlignment)) {
  const VkMemoryRequirements needs = make_buffer(nullptr);
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  for (const uint32_t type : memory_types(device, use, needs.memoryTypeBits)) {
    result = allocate(type, needs.size, nullptr);
    if (result != VK_ERROR_OUT_OF_DEVICE_MEMORY) break;
  }
  check(result, "vkAllocateMemory");
  bind();
  if (has(kVisible) && (use != Use::tensors || device.unified)) {
    void* mapping = nullptr;
    check(device.vk.MapMemory(device.handle, memory_, 0, VK_WHOLE_SIZE, 0, &mapping),
          "vkMapMemory");
    mapping_ = static_cast<std::byte*>(mapping);
  }
}

Block::Block(const Device& device, std::span<const std::byte> pages)
    : device_(device), size_(pages.size()) {
  VkMemoryHostPointerPropertiesEXT offer{VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
  check(
      device.vk.GetMemoryHostPointerPropertiesEXT(device.handle, kHostPages, pages.data(), &offer),
      "vkGetMemoryHostPointerPropertiesEXT");
  const VkExternalMemoryBufferCreateInfo external{
      .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = kHostPages};
  const VkMemoryRequirements needs = make_buffer(&external);
  // Only coherent memory shows the device what the host has written and not flushed.
  const auto types = memory_types(device, Use::upload, needs.memoryTypeBits & offer.memoryTypeBits);
  const VkImportMemoryHostPointerInfoEXT source{
      .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
      .handleType = kHostPages,
      .pHostPointer = const_cast<std::byte*>(pages.data())};
  check(types.empty() || needs.size > size_ ? VK_ERROR_INVALID_EXTERNAL_HANDLE
                                            : allocate(types.front(), size_, &source),
        "vkAllocateMemory");
  bind();
}

VkMemoryRequirements Block::make_buffer(const void* next) {
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .pNext = next,
      .size = size_,
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
               VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  cleanup_.add([this] { device_.vk.FreeMemory(device_.handle, memory_, nullptr); });
  buffer_ = device_.make(device_.vk.CreateBuffer, device_.vk.DestroyBuffer, info, cleanup_);
  VkMemoryRequirements needs{};
  device_.vk.GetBufferMemoryRequirements(device_.handle, buffer_, &needs);
  return needs;
}

VkResult Block::allocate(uint32_t type, uint64_t bytes, const void* next) {
  const VkMemoryAllocateFlagsInfo addressed{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                            .pNext = next,
                                            .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &addressed, bytes, type};
  VkDeviceMemory memory{};
  const VkResult result = device_.vk.AllocateMemory(device_.handle, &info, nullptr, &memory);
  if (result == VK_SUCCESS) memory_ = memory;
  flags_ = device_.adapter.memory.memoryTypes[type].propertyFlags;
  return result;
}

void Block::bind() {
  check(device_.vk.BindBufferMemory(device_.handle, buffer_, memory_, 0), "vkBindBufferMemory");
  const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                       .buffer = buffer_};
  address_ = device_.vk.GetBufferDeviceAddress(device_.handle, &info);
}

VkMappedMemoryRange Block::range_around(uint64_t offset, uint64_t bytes) const {
  const uint64_t begin = offset / kAlignment * kAlignment;
  return {.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
          .memory = memory_,
          .offset = begin,
          .size = round_up(offset + bytes, kAlignment) - begin};
}

void Block::write(uint64_t offset, std::span<const std::byte> source) const {
  if (has(kCoherent)) {
    std::memcpy(mapping_ + offset, source.data(), source.size());
    return;
  }
  // A flush writes whole cache lines, so their other bytes must be fresh.
  const VkMappedMemoryRange range = range_around(offset, source.size());
  check(device_.vk.InvalidateMappedMemoryRanges(device_.handle, 1, &range),
        "vkInvalidateMappedMemoryRanges");
  std::memcpy(mapping_ + offset, source.data(), source.size());
  check(device_.vk.FlushMappedMemoryRanges(device_.handle, 1, &range), "vkFlushMappedMemoryRanges");
}

void Block::read(uint64_t offset, std::span<std::byte> destination) const {
  if (!has(kCoherent)) {
    const VkMappedMemoryRange range = range_around(offset, destination.size());
    check(device_.vk.InvalidateMappedMemoryRanges(device_.handle, 1, &range),
          "vkInvalidateMappedMemoryRanges");
  }
  std::memcpy(destination.data(), mapping_ + offset, destination.size());
}

}  // namespace vulkan
