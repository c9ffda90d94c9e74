#pragma once

#include <cstdint>

namespace vulkan {

/// What kernels may use beyond the baseline, which is Vulkan 1.2 with buffer addresses and 8- and
/// 16-bit storage. The `disable` option clears the flags.
struct Features {
  uint32_t max_threads = 128;     // in a workgroup
  uint32_t shared_bytes = 16384;  // in a workgroup
  uint32_t subgroup_size = 1;     // the usual one: a hint for tuning, never for correctness
  bool software = false;
  bool subgroups = false;             // basic, arithmetic and shuffle operations
  bool dot_products = false;          // OpSDot and its kin, on four bytes packed in a word
  bool cooperative_matrices = false;  // 16x16x16, f16 factors and f32 sums; with f16 arithmetic
};

}  // namespace vulkan
