#include "tensor/state.hpp"

namespace ferrule::detail {
namespace {

size_t bytes_if_packed(const TensorSpec& spec, const Dims& strides) {
  const Shape blocks = shape_in_blocks(spec);
  int64_t stride = 1;
  auto bytes = static_cast<size_t>(block_bytes(spec.dtype));
  for (size_t dim = blocks.size(); dim-- > 0;) {
    if (strides[dim] != stride) return TensorState::kNotPacked;
    stride *= std::max<int64_t>(blocks[dim], 1);
    bytes *= blocks[dim];
  }
  return bytes;
}

}  // namespace

TensorState::TensorState(Context owner, const TensorSpec& tensor_spec, const Dims& block_strides,
                         Handle<Storage> bytes, size_t offset)
    : context(std::move(owner)),
      spec(tensor_spec),
      strides(block_strides),
      packed_bytes(bytes_if_packed(spec, strides)),
      storage(std::move(bytes)),
      byte_offset(offset) {}

TensorState::TensorState(Context owner, const TensorSpec& tensor_spec, Handle<Storage> bytes)
    : context(std::move(owner)),
      spec(tensor_spec),
      strides(contiguous_strides(tensor_spec)),
      packed_bytes(bytes->bytes()),
      storage(std::move(bytes)) {}

void TensorState::become(const TensorState& other) {
  context = other.context;
  spec = other.spec;
  strides = other.strides;
  packed_bytes = other.packed_bytes;
  storage = other.storage;
  byte_offset = other.byte_offset;
}

}  // namespace ferrule::detail
