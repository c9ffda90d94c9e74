// How a shader finds the elements of several strided tensors from one running index.
#pragma once

#include <array>
#include <vector>

#include "common/tensors.hpp"

namespace vulkan {

constexpr size_t kWalkOperands = 4;
constexpr size_t kWalkRank = FERRULE_MAX_RANK + 1;  // a block's bytes may be one more

struct Dim {
  int64_t extent;
  std::array<Stride, kWalkOperands> strides;
};

/// Innermost first, and in blocks.
using Dims = std::vector<Dim>;
using Operands = std::span<const FerruleTensor* const>;

/// The first operand's dimensions whose bits are in `mask`, with each operand's strides.
Dims dims_of(Operands operands, uint64_t mask = ~uint64_t{0});
inline Dims dims_of(std::initializer_list<const FerruleTensor*> operands,
                    uint64_t mask = ~uint64_t{0}) {
  return dims_of(Operands(operands.begin(), operands.size()), mask);
}

/// The mask of all dimensions but the last few.
inline uint64_t leading_dims(const FerruleTensor& tensor, int but = 1) {
  return (uint64_t{1} << (tensor.rank - but)) - 1;
}

/// The same positions in the same order, in as few dimensions as can be.
Dims merged(const Dims& dims);
/// The same positions, ordered so that neighbouring threads meet in the first operand's memory.
Dims in_memory_order(Dims dims);

/// As in glsl/walk.glsl.
struct Walk {
  explicit Walk(const Dims& dims);

  uint32_t count = 1;
  uint32_t inner_rank = 0;
  std::array<uint32_t, kWalkRank - 1> extents{};
  /// The inner dimensions' come first, and the outermost's in the last place.
  std::array<std::array<Stride, kWalkOperands>, kWalkRank> strides{};
};

}  // namespace vulkan
