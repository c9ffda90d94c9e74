#include "tensor/transfer.hpp"

#include <cstring>

#include "dispatch/context_state.hpp"

namespace ferrule::detail {
namespace {

std::byte* address(const TensorState& tensor) {
  return static_cast<std::byte*>(tensor.storage->buffer()) + tensor.byte_offset;
}

void copy_span(const TensorState& destination, const TensorState& source) {
  const size_t bytes = spanned_bytes(source);
  if (bytes == 0) return;
  Storage& to = *destination.storage;
  Storage& from = *source.storage;
  if (from.memory().is_host()) {
    to.memory().write(to.buffer(), destination.byte_offset, address(source), bytes);
  } else if (to.memory().is_host()) {
    from.memory().read(from.buffer(), source.byte_offset, address(destination), bytes);
  } else {
    std::vector<std::byte> bounce(bytes);
    from.memory().read(from.buffer(), source.byte_offset, bounce.data(), bytes);
    to.memory().write(to.buffer(), destination.byte_offset, bounce.data(), bytes);
  }
}

struct StridedCopy {
  Shape blocks;
  Dims destination_strides;
  Dims source_strides;
  int64_t bytes;

  void run(std::byte* destination, const std::byte* source, size_t dim) const {
    if (dim == blocks.size()) {
      std::memcpy(destination, source, bytes);
    } else if (dim + 1 == blocks.size() && destination_strides[dim] == 1 &&
               source_strides[dim] == 1) {
      std::memcpy(destination, source, blocks[dim] * bytes);
    } else {
      for (int64_t index = 0; index < blocks[dim]; ++index) {
        run(destination + index * destination_strides[dim] * bytes,
            source + index * source_strides[dim] * bytes, dim + 1);
      }
    }
  }
};

}  // namespace

Tensor resident_in(const Tensor& tensor, const Handle<Memory>& memory) {
  return memory->reaches(storage_of(tensor).memory()) ? tensor : copied_to(tensor, memory);
}

Tensor copied_to(const Tensor& tensor, const Handle<Memory>& memory) {
  const TensorState& source = state_of(tensor);
  Tensor moved = Access::make_tensor(source.context, source.spec, source.strides,
                                     Handle<Storage>::make(memory, spanned_bytes(source)), 0);
  if (memory->holds_bytes()) copy_span(state_of(moved), source);
  return moved;
}

void copy_through_host(const Tensor& destination, const Tensor& source) {
  if (source.element_count() == 0 || !storage_of(destination).memory().holds_bytes()) return;
  if (destination.is_contiguous() && source.is_contiguous()) {
    copy_span(state_of(destination), state_of(source));
    return;
  }
  const Handle<Memory> host = Access::state(destination.context()).host_memory();
  const Tensor from = resident_in(source, host);
  const Tensor to = resident_in(destination, host);
  const StridedCopy copy{shape_in_blocks(spec_of(from)), to.strides(), from.strides(),
                         block_bytes(from.dtype())};
  copy.run(address(state_of(to)), address(state_of(from)), 0);
  if (!same_tensor(to, destination)) copy_span(state_of(destination), state_of(to));
}

}  // namespace ferrule::detail
