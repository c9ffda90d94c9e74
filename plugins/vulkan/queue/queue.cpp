#include "queue/queue.hpp"

namespace vulkan {

Queue::Queue(const Device& device) : device_(device) {
  const Functions& vk = device.vk;
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                     .queueFamilyIndex = device.adapter.queue_family};
  const VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  for (Batch& made : batches_) {
    made.pool = device.make(vk.CreateCommandPool, vk.DestroyCommandPool, pool, cleanup_);
    made.fence = device.make(vk.CreateFence, vk.DestroyFence, fence, cleanup_);
    const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = made.pool,
                                           .commandBufferCount = 1};
    check(vk.AllocateCommandBuffers(device.handle, &info, &made.commands),
          "vkAllocateCommandBuffers");
  }
}

VkCommandBuffer Queue::commands() {
  check_alive();
  const Batch& open = batch(serial_);
  if (recording_) return open.commands;
  if (serial_ > kBatches) wait_for(serial_ - kBatches);
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  require(device_.vk.ResetFences(device_.handle, 1, &open.fence), "vkResetFences");
  require(device_.vk.ResetCommandPool(device_.handle, open.pool, 0), "vkResetCommandPool");
  require(device_.vk.BeginCommandBuffer(open.commands, &begin), "vkBeginCommandBuffer");
  recording_ = true;
  return open.commands;
}

VkCommandBuffer Queue::commands_for(std::span<const Access> accesses) {
  if (hazards_.need_barrier(accesses)) barrier();
  hazards_.add(accesses);
  for (const Access& access : accesses) access.buffer->last_use = serial_;
  return commands();
}

void Queue::barrier() { record_barrier(0, 0); }

void Queue::record_barrier(VkPipelineStageFlags also_stages, VkAccessFlags also_accesses) {
  constexpr VkPipelineStageFlags kStages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;
  const VkMemoryBarrier all{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                            .srcAccessMask = kWrites,
                            .dstAccessMask = kReads | kWrites | also_accesses};
  device_.vk.CmdPipelineBarrier(commands(), kStages, kStages | also_stages, 0, 1, &all, 0, nullptr,
                                0, nullptr);
  hazards_.clear();
}

void Queue::submit() {
  if (!recording_) return;
  // A fence alone does not make the device's writes visible to the host.
  record_barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  const Batch& open = batch(serial_);
  const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &open.commands};
  require(device_.vk.EndCommandBuffer(open.commands), "vkEndCommandBuffer");
  require(device_.vk.QueueSubmit(device_.queue, 1, &info, open.fence), "vkQueueSubmit");
  recording_ = false;
  ++serial_;
}

bool Queue::is_done(uint64_t serial) {
  if (serial <= finished_) return true;
  if (serial >= serial_ ||
      device_.vk.GetFenceStatus(device_.handle, batch(serial).fence) != VK_SUCCESS) {
    return false;
  }
  finished_ = serial;
  return true;
}

void Queue::wait_for(uint64_t serial) {
  check_alive();
  if (serial == serial_) {
    submit();
  } else if (is_done(serial)) {
    return;
  }
  require(device_.vk.WaitForFences(device_.handle, 1, &batch(serial).fence, VK_TRUE, UINT64_MAX),
          "vkWaitForFences");
  finished_ = serial;
}

void Queue::check_alive() const {
  if (fatal_) throw Failure(*fatal_);
}

void Queue::require(VkResult result, const char* function) {
  try {
    check(result, function);
  } catch (const Failure& failure) {
    fatal_ = failure;
    // Whatever was submitted must end before its memory is released.
    device_.vk.DeviceWaitIdle(device_.handle);
    finished_ = serial_;
    throw;
  }
}

}  // namespace vulkan
