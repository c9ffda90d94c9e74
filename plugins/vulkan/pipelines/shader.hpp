// A compute shader, as the build embeds it. The generated shaders.hpp declares one for each .comp.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace vulkan {

using Spirv = std::span<const uint32_t>;

struct Shader {
  const char* name;
  Spirv portable;
  Spirv with_subgroups;

  /// False if the glslc of this build lacked an extension that the shader needs.
  bool built() const { return !portable.empty(); }
};

/// Keeps one module where the source does not depend on SUBGROUPS.
consteval Shader embed(const char* name, Spirv portable, Spirv with_subgroups) {
  return {name, portable, std::ranges::equal(portable, with_subgroups) ? portable : with_subgroups};
}

}  // namespace vulkan
