#include "queue/timestamps.hpp"

#include <utility>

namespace vulkan {

void Timestamps::mark() {
  const Functions& vk = device_.vk;
  if (unread_ == kCapacity) throw Failure(FERRULE_INVALID_ARGUMENT, "too many marks are unread");
  if (pool_ == VK_NULL_HANDLE) {
    const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = kCapacity};
    pool_ = device_.make(vk.CreateQueryPool, vk.DestroyQueryPool, info, cleanup_);
  }
  vk.CmdResetQueryPool(queue_.commands(), pool_, unread_, 1);
  vk.CmdWriteTimestamp(queue_.commands(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_, unread_);
  // Otherwise the next call could do some of its work in this one's time.
  queue_.barrier();
  ++unread_;
}

void Timestamps::read(std::span<uint64_t> nanoseconds) {
  if (nanoseconds.size() != unread_) {
    throw Failure(FERRULE_INVALID_ARGUMENT, std::to_string(unread_) + " marks are unread");
  }
  const uint32_t count = std::exchange(unread_, 0);
  if (count == 0) return;
  queue_.finish();
  check(device_.vk.GetQueryPoolResults(device_.handle, pool_, 0, count, nanoseconds.size_bytes(),
                                       nanoseconds.data(), sizeof(uint64_t),
                                       VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "vkGetQueryPoolResults");
  // The counter may have as few as 36 bits, and wraps. A step of over half its range is backwards.
  const uint64_t mask = UINT64_MAX >> (64 - device_.adapter.timestamp_bits);
  const double period = device_.adapter.properties.limits.timestampPeriod;
  uint64_t latest = nanoseconds[0];
  uint64_t ticks = 0;
  for (uint64_t& value : nanoseconds) {
    if (const uint64_t step = (value - latest) & mask; step <= mask / 2) {
      ticks += step;
      latest = value;
    }
    value = static_cast<uint64_t>(static_cast<double>(ticks) * period);
  }
}

}  // namespace vulkan
