#pragma once

#include "queue/queue.hpp"

namespace vulkan {

/// The timestamps extension, on a query pool.
class Timestamps {
 public:
  static constexpr uint32_t kCapacity = 4096;

  Timestamps(const Device& device, Queue& queue) : device_(device), queue_(queue) {}

  void mark();
  void read(std::span<uint64_t> nanoseconds);

 private:
  const Device& device_;
  Queue& queue_;
  VkQueryPool pool_ = VK_NULL_HANDLE;  // made at the first mark
  uint32_t unread_ = 0;
  Cleanup cleanup_;
};

}  // namespace vulkan
