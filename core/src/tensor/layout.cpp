#include "tensor/state.hpp"

namespace ferrule::detail {

size_t alignment(DType dtype) {
#define FERRULE_ALIGNMENT(name, NAME, elements, bytes, multiple) multiple,
  static constexpr std::array<uint8_t, FERRULE_DTYPE_COUNT> kAlignments{
      FERRULE_DTYPES(FERRULE_ALIGNMENT)};
#undef FERRULE_ALIGNMENT
  return kAlignments.at(static_cast<size_t>(dtype));
}

Shape shape_in_blocks(const TensorSpec& spec) {
  Shape shape = spec.shape;
  const int64_t block = block_elements(spec.dtype);
  if (block > 1 && !shape.empty()) {
    int64_t& row = shape[shape.size() - 1];
    row = (row + block - 1) / block;
  }
  return shape;
}

[[gnu::flatten]] Dims contiguous_strides(const TensorSpec& spec) {
  Dims strides = shape_in_blocks(spec);
  int64_t stride = 1;
  for (size_t dim = strides.size(); dim-- > 0;) {
    const int64_t extent = std::max<int64_t>(strides[dim], 1);
    strides[dim] = stride;
    stride *= extent;
  }
  return strides;
}

Dims broadcast_strides(const TensorState& tensor, const Shape& shape) {
  const size_t added = shape.size() - tensor.spec.shape.size();
  Dims strides = shape;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    const bool kept = dim >= added && tensor.spec.shape[dim - added] == shape[dim];
    strides[dim] = kept ? tensor.strides[dim - added] : 0;
  }
  return strides;
}

size_t spanned_bytes(const TensorState& tensor) {
  const Shape blocks = shape_in_blocks(tensor.spec);
  int64_t last = 0;
  for (size_t dim = 0; dim < blocks.size(); ++dim) {
    if (blocks[dim] == 0) return 0;
    last += (blocks[dim] - 1) * tensor.strides[dim];
  }
  return (last + 1) * block_bytes(tensor.spec.dtype);
}

bool overlaps_itself(const TensorState& tensor) {
  const Shape blocks = shape_in_blocks(tensor.spec);
  if (blocks.element_count() == 0) return false;
  // Each stride must step over all that the smaller ones reach.
  for (size_t dim = 0; dim < blocks.size(); ++dim) {
    if (blocks[dim] == 1) continue;
    int64_t reach = 0;
    for (size_t other = 0; other < blocks.size(); ++other) {
      if (other != dim && tensor.strides[other] <= tensor.strides[dim]) {
        reach += (blocks[other] - 1) * tensor.strides[other];
      }
    }
    if (tensor.strides[dim] <= reach) return true;
  }
  return false;
}

}  // namespace ferrule::detail
