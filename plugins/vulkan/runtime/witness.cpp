#include "runtime/witness.hpp"

#include "shaders.hpp"

namespace vulkan {

Witness::Witness(const Device& device, Pipelines& pipelines)
    : device_(device), pipelines_(pipelines) {
  if (!device.validating) return;
  if (!device.adapter.has(VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME)) {
    device.log(FERRULE_LOG_WARNING, "without push descriptors, kernels' hazards are not validated");
    return;
  }
  const Functions& vk = device.vk;
  const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                             VK_SHADER_STAGE_COMPUTE_BIT};
  const VkDescriptorSetLayoutCreateInfo set_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
      .bindingCount = 1,
      .pBindings = &binding};
  VkDescriptorSetLayout set_layout =
      device.make(vk.CreateDescriptorSetLayout, vk.DestroyDescriptorSetLayout, set_info, cleanup_);
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = 1,
                                        .pSetLayouts = &set_layout};
  layout_ = device.make(vk.CreatePipelineLayout, vk.DestroyPipelineLayout, info, cleanup_);
}

void Witness::show(VkCommandBuffer commands, std::span<const Access> accesses) {
  if (layout_ == VK_NULL_HANDLE) return;
  for (const Access& access : accesses) {
    // An op in place is no hazard to itself, so its write stands for its read.
    const auto stands_for_it = [&](const Access& other) {
      return other.writes && other.conflicts_with(access) && (!access.writes || &other < &access);
    };
    if (std::ranges::none_of(accesses, stands_for_it)) show(commands, access);
  }
}

void Witness::show(VkCommandBuffer commands, const Access& access) {
  const VkPhysicalDeviceLimits& limits = device_.adapter.properties.limits;
  const uint64_t begin = round_up(access.begin, limits.minStorageBufferOffsetAlignment);
  if (begin >= access.end) return;
  const VkDescriptorBufferInfo range{
      access.block->buffer(), begin,
      std::min<uint64_t>(access.end - begin, limits.maxStorageBufferRange)};
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .descriptorCount = 1,
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                   .pBufferInfo = &range};
  const Shader& shader = access.writes ? shaders::witness_write : shaders::witness_read;
  const Functions& vk = device_.vk;
  vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.get(shader, {}, layout_));
  vk.CmdPushDescriptorSetKHR(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &write);
  vk.CmdDispatch(commands, 0, 1, 1);
}

}  // namespace vulkan
