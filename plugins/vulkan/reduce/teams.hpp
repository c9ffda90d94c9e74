// The host's side of glsl/teams.glsl.
#pragma once

#include <algorithm>
#include <bit>

#include "common/walk.hpp"

namespace vulkan {

/// How many threads share a line, where the first operand of `lines` is the one that is read.
/// Neighbouring threads should read neighbouring bytes, whether along a line or across lines.
inline uint32_t team_width(int64_t length, Stride step, const Dims& lines) {
  const bool across = !lines.empty() && lines[0].strides[0] < step && lines[0].extent >= 16;
  // A thread should have a few elements, to be worth its part in the team's sum.
  const int64_t threads = ceil_div(length, across ? 256 : 4);
  return std::bit_ceil(static_cast<uint32_t>(std::clamp<int64_t>(threads, 1, kThreads)));
}

}  // namespace vulkan
