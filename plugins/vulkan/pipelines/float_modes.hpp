#pragma once

#include <vector>

#include "device/adapter.hpp"
#include "pipelines/shader.hpp"

namespace vulkan {

/// The module, asking for as much of IEEE 754 as the device offers. GLSL cannot ask conditionally.
std::vector<uint32_t> with_float_modes(Spirv module, const FloatControls& controls);

}  // namespace vulkan
