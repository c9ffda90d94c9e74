#pragma once

#include <cstdint>

namespace vulkan {

/// The device multiplies [m, k] by [k, n] in a subgroup, with f16 factors and f32 sums.
struct MatrixShape {
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t k = 0;
};

/// What kernels may use beyond the baseline, which is Vulkan 1.2 with buffer addresses and 8- and
/// 16-bit storage. The `disable` option clears the flags.
struct Features {
  uint32_t max_threads = 128;     // in a workgroup
  uint32_t shared_bytes = 16384;  // in a workgroup
  uint32_t subgroup_size = 1;     // a hint, unless a launch asks for full subgroups
  bool software = false;
  bool subgroups = false;             // basic, arithmetic and shuffle operations
  bool dot_products = false;          // OpSDot and its kin, on four bytes packed in a word
  bool cooperative_matrices = false;  // of `matrix_shape`, and launches of four full subgroups
  MatrixShape matrix_shape;
};

}  // namespace vulkan
