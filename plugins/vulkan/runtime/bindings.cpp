#include "runtime/bindings.hpp"

#include <array>

#include "runtime/encoder.hpp"

namespace vulkan {

Bindings::Bindings(const Device& device, const Block& parameters, const Block& fault) {
  const Functions& vk = device.vk;
  constexpr uint32_t kCount = 2;
  const std::array<VkDescriptorPoolSize, kCount> types{
      {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC, 1}, {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1}}};
  const std::array<VkDescriptorBufferInfo, kCount> buffers{
      {{parameters.buffer(), 0, kMaxParameterBytes}, {fault.buffer(), 0, VK_WHOLE_SIZE}}};

  std::array<VkDescriptorSetLayoutBinding, kCount> bindings{};
  for (uint32_t i = 0; i < kCount; ++i) {
    bindings[i] = {i, types[i].type, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  }
  const VkDescriptorSetLayoutCreateInfo set_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = kCount,
      .pBindings = bindings.data()};
  VkDescriptorSetLayout set_layout =
      device.make(vk.CreateDescriptorSetLayout, vk.DestroyDescriptorSetLayout, set_info, cleanup_);

  const VkPushConstantRange piece{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Piece)};
  const VkPipelineLayoutCreateInfo layout_info{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .setLayoutCount = 1,
      .pSetLayouts = &set_layout,
      .pushConstantRangeCount = 1,
      .pPushConstantRanges = &piece};
  layout = device.make(vk.CreatePipelineLayout, vk.DestroyPipelineLayout, layout_info, cleanup_);

  const VkDescriptorPoolCreateInfo pool_info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = 1,
                                             .poolSizeCount = kCount,
                                             .pPoolSizes = types.data()};
  const VkDescriptorSetAllocateInfo request{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool =
          device.make(vk.CreateDescriptorPool, vk.DestroyDescriptorPool, pool_info, cleanup_),
      .descriptorSetCount = 1,
      .pSetLayouts = &set_layout};
  check(vk.AllocateDescriptorSets(device.handle, &request, &set), "vkAllocateDescriptorSets");
  for (uint32_t i = 0; i < kCount; ++i) {
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = i,
                                     .descriptorCount = 1,
                                     .descriptorType = types[i].type,
                                     .pBufferInfo = &buffers[i]};
    vk.UpdateDescriptorSets(device.handle, 1, &write, 0, nullptr);
  }
}

}  // namespace vulkan
