#include "runtime/encoder.hpp"

#include "common/tensors.hpp"
#include "runtime/stream.hpp"

namespace vulkan {

FerruleTensor Encoder::scratch(int32_t dtype, std::span<const int64_t> shape) {
  FerruleTensor tensor{.buffer = call_.workspace,
                       .byte_offset = round_up(workspace_bytes_, FERRULE_WORKSPACE_ALIGNMENT),
                       .rank = static_cast<int32_t>(shape.size()),
                       .dtype = dtype,
                       .memory = FERRULE_MEMORY_DEVICE};
  std::ranges::copy(shape, tensor.shape);
  int64_t blocks = 1;
  for (int dim = tensor.rank - 1; dim >= 0; --dim) {
    tensor.strides[dim] = blocks;
    blocks *= extent_in_blocks(tensor, dim);
  }
  workspace_bytes_ = tensor.byte_offset + blocks * ferrule_block_bytes(dtype);
  return tensor;
}

Address Encoder::access(const FerruleTensor& tensor, bool writes) {
  if (stream_ == nullptr || ferrule_element_count(&tensor) == 0) return 0;
  uint64_t bytes = ferrule_block_bytes(tensor.dtype);
  for (int dim = 0; dim < tensor.rank; ++dim) {
    bytes += (extent_in_blocks(tensor, dim) - 1) * stride(tensor, dim);
  }
  const Access access(*static_cast<Buffer*>(tensor.buffer), tensor.byte_offset, bytes, writes);
  stream_->declare(access);
  return access.block->address() + access.begin;
}

Address Encoder::table(std::span<const std::byte> bytes) {
  return stream_ != nullptr ? stream_->table(bytes) : 0;
}

void Encoder::record(const Shader& shader, const Launch& launch,
                     std::span<const std::byte> parameters) {
  if (stream_ != nullptr) stream_->dispatch(call_.op, shader, launch, parameters);
}

}  // namespace vulkan
