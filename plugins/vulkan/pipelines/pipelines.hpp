#pragma once

#include <map>
#include <tuple>

#include "pipelines/disk_cache.hpp"
#include "runtime/encoder.hpp"

namespace vulkan {

/// Compiles each specialization of a shader when it is first used.
class Pipelines {
 public:
  Pipelines(const Device& device, const std::filesystem::path& cache_folder)
      : device_(device), cache_(device, cache_folder) {}
  ~Pipelines();

  /// A shader always comes with the same layout.
  VkPipeline get(const Shader& shader, const Launch& launch, VkPipelineLayout layout);
  /// Drops them all once they are many. No queued command may use one.
  void trim();

 private:
  using Key = std::tuple<const Shader*, uint32_t, decltype(Launch::constants)>;

  VkPipeline compile(const Shader& shader, const Launch& launch, VkPipelineLayout layout);
  void destroy_all();

  const Device& device_;
  DiskCache cache_;
  std::map<Key, VkPipeline> made_;
};

}  // namespace vulkan
