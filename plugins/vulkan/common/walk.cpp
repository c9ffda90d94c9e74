#include "common/walk.hpp"

#include <algorithm>

namespace vulkan {

Dims dims_of(Operands operands, uint64_t mask) {
  const FerruleTensor& first = *operands.front();
  Dims dims;
  dims.reserve(kWalkRank);
  for (int index = first.rank - 1; index >= 0; --index) {
    if ((mask >> index & 1) == 0) continue;
    Dim& dim = dims.emplace_back(Dim{extent_in_blocks(first, index)});
    for (size_t i = 0; i < operands.size(); ++i) dim.strides[i] = stride(*operands[i], index);
  }
  return dims;
}

Dims merged(const Dims& dims) {
  Dims result;
  result.reserve(dims.size());
  for (const Dim& dim : dims) {
    if (dim.extent == 1) continue;
    const auto continues = [&](Stride inner, Stride outer) {
      return inner * result.back().extent == outer;
    };
    if (!result.empty() && std::ranges::equal(result.back().strides, dim.strides, continues)) {
      result.back().extent *= dim.extent;
    } else {
      result.push_back(dim);
    }
  }
  return result;
}

Dims in_memory_order(Dims dims) {
  std::ranges::sort(dims, {}, [](const Dim& dim) { return dim.strides[0]; });
  return merged(dims);
}

Walk::Walk(const Dims& dims) {
  for (const Dim& dim : dims) {
    count *= static_cast<uint32_t>(dim.extent);
    if (&dim == &dims.back()) {
      strides.back() = dim.strides;
    } else {
      extents[inner_rank] = static_cast<uint32_t>(dim.extent);
      strides[inner_rank++] = dim.strides;
    }
  }
}

}  // namespace vulkan
