// Commands are recorded into batches, which are numbered by a rising serial and submitted in order.
// A few take turns, so that the host records one while the device runs the others.
#pragma once

#include <array>
#include <optional>

#include "queue/hazards.hpp"

namespace vulkan {

class Queue {
 public:
  static constexpr uint64_t kBatches = 4;

  explicit Queue(const Device& device);

  /// The serial of the batch that takes the next command.
  uint64_t serial() const { return serial_; }
  /// That batch's command buffer. The batch whose turn it takes has finished.
  VkCommandBuffer commands();
  /// The same, for a command that makes these accesses: after a barrier, if they need one.
  VkCommandBuffer commands_for(std::span<const Access> accesses);
  /// Makes later commands wait for all earlier ones.
  void barrier();

  void submit();
  bool is_done(uint64_t serial);
  void wait_for(uint64_t serial);
  void finish() { wait_for(recording_ ? serial_ : serial_ - 1); }

  /// Once work has been lost, every later call fails for the same reason.
  void check_alive() const;

 private:
  struct Batch {
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
  };

  const Batch& batch(uint64_t serial) const { return batches_[serial % kBatches]; }
  void record_barrier(VkPipelineStageFlags also_stages, VkAccessFlags also_accesses);
  void require(VkResult result, const char* function);

  const Device& device_;
  std::array<Batch, kBatches> batches_{};
  uint64_t serial_ = 1;
  uint64_t finished_ = 0;
  bool recording_ = false;
  Hazards hazards_;
  std::optional<Failure> fatal_;
  Cleanup cleanup_;
};

/// Mapped memory with a slice for each batch, from which its commands read.
class Ring {
 public:
  /// The last slice is followed by `padding` bytes.
  Ring(const Device& device, Queue& queue, Use use, uint64_t slice_bytes, uint64_t padding = 0)
      : queue_(queue),
        slice_bytes_(slice_bytes),
        block_(device, use, Queue::kBatches * slice_bytes + padding) {}

  /// Returns where the bytes lie in the block. If the slice is full, a new batch begins.
  uint64_t put(std::span<const std::byte> bytes, uint64_t alignment) {
    if (serial_ == queue_.serial() && used_ + bytes.size() > slice_bytes_) queue_.submit();
    queue_.commands();
    if (serial_ != queue_.serial()) used_ = 0;
    serial_ = queue_.serial();
    const uint64_t offset = serial_ % Queue::kBatches * slice_bytes_ + used_;
    block_.write(offset, bytes);
    used_ += round_up(bytes.size(), alignment);
    return offset;
  }

  const Block& block() const { return block_; }

 private:
  Queue& queue_;
  uint64_t slice_bytes_;
  Block block_;
  uint64_t serial_ = 0;
  uint64_t used_ = 0;
};

}  // namespace vulkan
