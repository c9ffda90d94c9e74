// Copies between the host and buffers: in place where a buffer is mapped and idle, and otherwise
// through staging memory, in the queue's order.
#pragma once

#include <optional>

#include "queue/queue.hpp"

namespace vulkan {

class Transfers {
 public:
  Transfers(const Device& device, Queue& queue);

  void copy_in(Buffer& buffer, uint64_t offset, std::span<const std::byte> source);
  void copy_out(Buffer& buffer, uint64_t offset, std::span<std::byte> destination);

  /// Tells of a command that writes.
  void note_write(const Access& access);
  void forget(const Buffer* buffer);
  /// The host mostly waits in order to read the last result. Fetching that along with the work
  /// saves a second submission and a second wait.
  void prefetch();

 private:
  void download(const Access& source);

  const Device& device_;
  Queue& queue_;
  Ring uploads_;
  Block downloads_;
  Buffer download_buffer_;
  std::optional<Access> last_write_;
  std::optional<Access> downloaded_;  // what downloads_ holds
};

}  // namespace vulkan
