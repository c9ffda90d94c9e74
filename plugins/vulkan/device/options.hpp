// The backend's options; docs/vulkan.md describes them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <span>
#include <string>

#include "ferrule/plugin.h"

namespace vulkan {

enum class Ability {
  subgroups,
  dot_products,
  cooperative_matrices,
  float_controls,
  unified_memory,
  import
};

struct Options {
  explicit Options(std::span<const FerruleOption> options);

  bool allows(Ability ability) const { return !disabled.contains(ability); }

  std::string device;  // empty for the best GPU
  uint64_t memory = UINT64_MAX;
  bool validate = false;
  std::filesystem::path cache;  // empty for none
  std::set<Ability> disabled;
};

}  // namespace vulkan
