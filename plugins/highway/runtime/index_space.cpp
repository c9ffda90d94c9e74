#include "runtime/index_space.hpp"

namespace ferrule::highway {
namespace {

/// Broadcast dimensions go outermost, since they say nothing about the order in memory.
uint64_t sort_key(const IndexSpace::Dim& dim, int operand) {
  return static_cast<uint64_t>(dim.strides[operand] - 1);
}

bool continues(const IndexSpace::Dim& inner, const IndexSpace::Dim& outer, int operand_count) {
  for (int i = 0; i < operand_count; ++i) {
    if (outer.strides[i] != inner.strides[i] * inner.extent) return false;
  }
  return true;
}

}  // namespace

IndexSpace::IndexSpace(const FerruleTensor* const* operands, int count, int order_by,
                       int64_t dim_mask)
    : operand_count(count) {
  int64_t bytes[kMaxOperands];
  for (int i = 0; i < count; ++i) {
    data[i] = data_of<char>(*operands[i]);
    bytes[i] = ferrule_block_bytes(operands[i]->dtype);
  }

  int unmerged = 0;
  for (int dim = operands[0]->rank - 1; dim >= 0; --dim) {
    const int64_t extent = operands[0]->shape[dim];
    if (extent == 1 || ((dim_mask >> dim) & 1) == 0) continue;
    size *= extent;
    int place = unmerged++;
    dims[place].extent = extent;
    for (int i = 0; i < count; ++i) dims[place].strides[i] = operands[i]->strides[dim] * bytes[i];
    if (order_by == kRowMajor) continue;
    for (; place > 0 && sort_key(dims[place], order_by) < sort_key(dims[place - 1], order_by);
         --place) {
      std::swap(dims[place], dims[place - 1]);
    }
  }

  rank = std::min(unmerged, 1);
  for (int dim = 1; dim < unmerged; ++dim) {
    if (continues(dims[rank - 1], dims[dim], count)) {
      dims[rank - 1].extent *= dims[dim].extent;
    } else {
      dims[rank++] = dims[dim];
    }
  }
  for (; rank < 2; ++rank) {
    dims[rank].extent = 1;
    for (int i = 0; i < count; ++i) dims[rank].strides[i] = bytes[i];
  }
}

int64_t IndexSpace::block_count(BlockShape shape) const {
  if (size == 0) return 0;
  int64_t count = divide_up(dims[0].extent, shape.columns) * divide_up(dims[1].extent, shape.rows);
  for (int dim = 2; dim < rank; ++dim) count *= dims[dim].extent;
  return count;
}

BlockCursor::BlockCursor(const IndexSpace& space, BlockShape shape, int64_t block_index)
    : space_(space), shape_(shape) {
  for (int dim = 0; block_index != 0; ++dim) {
    const int64_t steps = divide_up(space.dims[dim].extent, step(dim));
    position_[dim] = block_index % steps * step(dim);
    block_index /= steps;
  }
}

FerruleTensor contiguous_like(const FerruleTensor& like, int32_t dtype, void* data) {
  FerruleTensor tensor = like;
  tensor.buffer = data;
  tensor.byte_offset = 0;
  tensor.dtype = dtype;
  int64_t stride = 1;
  for (int dim = tensor.rank - 1; dim >= 0; --dim) {
    tensor.strides[dim] = stride;
    stride *= tensor.shape[dim];
  }
  return tensor;
}

}  // namespace ferrule::highway
