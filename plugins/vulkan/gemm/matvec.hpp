// The host's side of matvec.glsl.
#pragma once

#include <algorithm>
#include <bit>

#include "gemm/matrix.hpp"

namespace vulkan {

/// Past 8 rows, tiles do fewer loads. A very long sum needs their splits to occupy the device.
inline bool suits_matvec(const Factors& factors) {
  return factors.y.rank == 2 && factors.rows() <= 8 && factors.depth() <= 1 << 17;
}

/// Enough lanes for contiguous loads, and two steps or more for each to outweigh the final sum.
inline uint32_t matvec_lanes(uint32_t steps) {
  return std::bit_floor(std::clamp(steps / 2, 1U, 64U));
}

/// Sets constants 8 and 9.
inline Launch matvec_launch(const Factors& factors, uint32_t lanes) {
  const int64_t rows = factors.rows() == 1 ? 1 : 4;
  Launch launch{.groups = ceil_div(factors.rows(), rows) *
                          ceil_div(factors.columns(), 4 * (kThreads / lanes)),
                .work = factors.work()};
  launch.constants[8] = rows;
  launch.constants[9] = dtype_of(factors.y);
  return launch;
}

}  // namespace vulkan
