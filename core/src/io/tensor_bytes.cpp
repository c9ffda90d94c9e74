#include "io/tensor_bytes.hpp"

#include "base/refuse.hpp"
#include "dispatch/launch.hpp"

namespace ferrule::detail {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;

void stream_pieces(const Tensor& tensor, const ByteSink& sink, std::vector<std::byte>& buffer) {
  const size_t bytes = tensor.byte_size();
  if (bytes <= kPieceBytes) {
    buffer.resize(bytes);
    tensor.read_bytes(buffer);
    sink(buffer);
    return;
  }
  const Shape blocks = shape_in_blocks(spec_of(tensor));
  size_t dim = 0;
  while (blocks[dim] == 1) ++dim;
  const int64_t unit = dim + 1 == blocks.size() ? block_elements(tensor.dtype()) : 1;
  const auto step = std::max<int64_t>(kPieceBytes / (bytes / blocks[dim]), 1);
  for (int64_t start = 0; start < blocks[dim]; start += step) {
    Shape shape = tensor.shape();
    shape[dim] = std::min(step * unit, shape[dim] - start * unit);
    stream_pieces(strided_view(tensor, shape, tensor.strides(), start * tensor.strides()[dim]),
                  sink, buffer);
  }
}

}  // namespace

void require_values(const std::string& described, const Tensor& tensor) {
  if (!tensor.defined()) refuse("{} is undefined", described);
  if (!storage_of(tensor).memory().holds_bytes()) {
    refuse("{} has no values to save, since its backend computes shapes alone", described);
  }
}

void stream_bytes(const Tensor& tensor, const ByteSink& sink) {
  if (tensor.byte_size() == 0) return;
  const bool in_host = storage_of(tensor).memory().is_host();
  if (!in_host && !tensor.is_contiguous()) {
    // A strided piece would fetch all the bytes that it spans, so the device packs the tensor
    // first.
    const Tensor packed =
        uninitialized(tensor.context(), spec_of(tensor), storage_of(tensor).shared_memory());
    copy_into(packed, tensor);
    stream_bytes(packed, sink);
    return;
  }
  if (in_host && tensor.is_contiguous()) {
    sink({static_cast<const std::byte*>(tensor.data()), tensor.byte_size()});
    return;
  }
  std::vector<std::byte> buffer;
  stream_pieces(tensor, sink, buffer);
}

}  // namespace ferrule::detail
