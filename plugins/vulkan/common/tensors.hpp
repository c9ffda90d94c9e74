// Small questions about tensors, for kernels.
#pragma once

#include <cstdint>

#include "runtime/encoder.hpp"

namespace vulkan {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

constexpr bool is_float(int32_t dtype) {
  return dtype == FERRULE_F32 || dtype == FERRULE_F16 || dtype == FERRULE_BF16;
}

/// One that fits a word, which i64 does not.
constexpr bool is_integer(int32_t dtype) {
  return dtype == FERRULE_I32 || dtype == FERRULE_I8 || dtype == FERRULE_U8;
}

constexpr bool is_plain(int32_t dtype) { return is_float(dtype) || is_integer(dtype); }

/// As a specialization constant.
inline uint32_t dtype_of(const FerruleTensor& tensor) {
  return static_cast<uint32_t>(tensor.dtype);
}

/// In elements.
inline uint32_t extent(const FerruleTensor& tensor, int dim) {
  return static_cast<uint32_t>(tensor.shape[dim]);
}

inline int64_t extent_in_blocks(const FerruleTensor& tensor, int dim) {
  const int64_t block = dim == tensor.rank - 1 ? ferrule_block_elements(tensor.dtype) : 1;
  return ceil_div(tensor.shape[dim], block);
}

/// In bytes, and 0 where there is no second block to step to.
inline Stride stride(const FerruleTensor& tensor, int dim) {
  if (extent_in_blocks(tensor, dim) <= 1) return 0;
  return tensor.strides[dim] * ferrule_block_bytes(tensor.dtype);
}

}  // namespace vulkan
