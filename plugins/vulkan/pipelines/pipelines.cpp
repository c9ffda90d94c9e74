#include "pipelines/pipelines.hpp"

#include "pipelines/float_modes.hpp"

namespace vulkan {
namespace {

/// As in glsl/kernel.glsl: the workgroup's size, and kThreads.
constexpr std::array<uint32_t, 2> kThreadsIds{100, 101};

}  // namespace

Pipelines::~Pipelines() {
  if (!made_.empty()) guarded(nullptr, [&] { cache_.save(); });
  destroy_all();
}

void Pipelines::destroy_all() {
  for (const auto& [key, pipeline] : made_) {
    device_.vk.DestroyPipeline(device_.handle, pipeline, nullptr);
  }
  made_.clear();
}

void Pipelines::trim() {
  // Far more than a model uses. On llvmpipe, each holds megabytes.
  constexpr size_t kMostPipelines = 400;
  if (made_.size() > kMostPipelines) destroy_all();
}

VkPipeline Pipelines::get(const Shader& shader, const Launch& launch, VkPipelineLayout layout) {
  VkPipeline& pipeline = made_[{&shader, launch.threads, launch.constants}];
  if (pipeline == VK_NULL_HANDLE) pipeline = compile(shader, launch, layout);
  return pipeline;
}

VkPipeline Pipelines::compile(const Shader& shader, const Launch& launch, VkPipelineLayout layout) {
  const Functions& vk = device_.vk;
  const Adapter& adapter = device_.adapter;
  const std::vector<uint32_t> words = with_float_modes(
      adapter.features.subgroups ? shader.with_subgroups : shader.portable, adapter.float_controls);
  const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                      .codeSize = words.size() * sizeof(uint32_t),
                                      .pCode = words.data()};
  Cleanup cleanup;
  VkShaderModule module =
      device_.make(vk.CreateShaderModule, vk.DestroyShaderModule, code, cleanup);

  std::vector<uint32_t> values;
  std::vector<VkSpecializationMapEntry> entries;
  const auto specialize = [&](uint32_t id, uint32_t value) {
    entries.push_back({id, static_cast<uint32_t>(values.size() * sizeof value), sizeof value});
    values.push_back(value);
  };
  for (uint32_t id = 0; id < kMaxConstants; ++id) specialize(id, launch.constants[id]);
  for (const uint32_t id : kThreadsIds) specialize(id, launch.threads);
  const VkSpecializationInfo constants{static_cast<uint32_t>(entries.size()), entries.data(),
                                       values.size() * sizeof(uint32_t), values.data()};

  VkPipelineShaderStageCreateFlags flags = 0;
  if (launch.full_subgroups) flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = flags,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main",
                .pSpecializationInfo = &constants},
      .layout = layout};
  VkPipeline pipeline{};
  check(vk.CreateComputePipelines(device_.handle, cache_.handle(), 1, &info, nullptr, &pipeline),
        (std::string("vkCreateComputePipelines, for ") + shader.name).c_str());
  return pipeline;
}

}  // namespace vulkan
