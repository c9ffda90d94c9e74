#include "tensor/transfer.hpp"

#include <algorithm>
#include <cstring>

#include "device/housekeeping.hpp"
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
    to.write(destination.byte_offset, address(source), bytes);
  } else if (to.memory().is_host()) {
    from.read(source.byte_offset, address(destination), bytes);
  } else {
    std::vector<std::byte> bounce(bytes);
    from.read(source.byte_offset, bounce.data(), bytes);
    to.write(destination.byte_offset, bounce.data(), bytes);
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

void copy_in_host(const Tensor& destination, const Tensor& source) {
  const StridedCopy copy{shape_in_blocks(spec_of(source)), destination.strides(), source.strides(),
                         block_bytes(source.dtype())};
  copy.run(address(state_of(destination)), address(state_of(source)), 0);
}

/// The dimensions along which a view moves through memory, from the smallest stride up.
std::vector<int64_t> moving_dims(const TensorState& view) {
  const Shape blocks = shape_in_blocks(view.spec);
  std::vector<int64_t> dims;
  for (size_t dim = blocks.size(); dim-- > 0;) {
    if (blocks[dim] > 1 && view.strides[dim] != 0) dims.push_back(static_cast<int64_t>(dim));
  }
  std::ranges::sort(dims, {}, [&](int64_t dim) { return std::pair(view.strides[dim], -dim); });
  return dims;
}

/// A new tensor whose elements lie in the same order as the view's, without gaps.
Tensor compact_like(const TensorState& view, const Handle<Memory>& memory) {
  const Shape blocks = shape_in_blocks(view.spec);
  Dims strides = view.strides;
  int64_t count = 1;
  for (const int64_t dim : moving_dims(view))
    strides[dim] = std::exchange(count, count * blocks[dim]);
  return Access::make_tensor(view.context, view.spec, strides,
                             Handle<Storage>::make(memory, count * block_bytes(view.spec.dtype)),
                             0);
}

Tensor span_copied_to(const TensorState& view, const Handle<Memory>& memory) {
  Tensor moved = Access::make_tensor(view.context, view.spec, view.strides,
                                     Handle<Storage>::make(memory, spanned_bytes(view)), 0);
  if (memory->holds_bytes()) copy_span(state_of(moved), view);
  return moved;
}

/// The view with an extent of 1 wherever it is broadcast.
Tensor without_repeats(const Tensor& view) {
  Shape shape = view.shape();
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (view.strides()[dim] == 0) shape[dim] = std::min<int64_t>(shape[dim], 1);
  }
  return strided_view(view, shape, view.strides());
}

/// The unbroken stretches of a view, in the order in which compact_like() lays them.
class Stretches {
 public:
  explicit Stretches(const TensorState& view) : view_(view), blocks_(shape_in_blocks(view.spec)) {
    int64_t length = 1;
    for (const int64_t dim : moving_dims(view)) {
      if (outer_.empty() && view.strides[dim] == length) {
        length *= blocks_[dim];
      } else {
        outer_.push_back(dim);
        count_ *= blocks_[dim];
      }
    }
    bytes_ = length * block_bytes(view.spec.dtype);
  }

  /// A call to a device costs about as much as a page, so then the whole span is the cheaper.
  bool are_too_many() const {
    constexpr int64_t kMany = 4096;
    constexpr size_t kPageBytes = 4096;
    return count_ > kMany && spanned_bytes(view_) / count_ < kPageBytes;
  }

  /// Calls `visit` with each one's offset in the storage, its place in `compact` and its bytes.
  template <class Visit>
  void for_each(std::byte* compact, const Visit& visit) const {
    for (int64_t index = 0; index < count_; ++index) {
      int64_t offset = 0;
      int64_t rest = index;
      for (const int64_t dim : outer_) {
        offset += rest % blocks_[dim] * view_.strides[dim];
        rest /= blocks_[dim];
      }
      visit(view_.byte_offset + offset * block_bytes(view_.spec.dtype), compact + index * bytes_,
            bytes_);
    }
  }

 private:
  const TensorState& view_;
  Shape blocks_;
  Dims outer_;
  int64_t count_ = 1;
  size_t bytes_ = 0;
};

Tensor download(const TensorState& view, const Handle<Memory>& host) {
  const Stretches stretches(view);
  if (!has_gaps(view) || stretches.are_too_many()) return span_copied_to(view, host);
  Tensor compact = compact_like(view, host);
  stretches.for_each(address(state_of(compact)),
                     [&](size_t offset, std::byte* place, size_t bytes) {
                       view.storage->read(offset, place, bytes);
                     });
  return compact;
}

void upload(const TensorState& view, const Tensor& values, const Handle<Memory>& host) {
  const Stretches stretches(view);
  if (stretches.are_too_many()) {
    const Tensor span = span_copied_to(view, host);
    copy_in_host(span, values);
    copy_span(view, state_of(span));
    return;
  }
  const Tensor compact = compact_like(view, host);
  copy_in_host(compact, values);
  stretches.for_each(address(state_of(compact)),
                     [&](size_t offset, std::byte* place, size_t bytes) {
                       view.storage->write(offset, place, bytes);
                     });
}

}  // namespace

bool has_gaps(const TensorState& tensor) {
  if (tensor.is_packed()) return false;
  const Shape blocks = shape_in_blocks(tensor.spec);
  size_t live = block_bytes(tensor.spec.dtype);
  for (const int64_t dim : moving_dims(tensor)) live *= blocks[dim];
  return live < spanned_bytes(tensor);
}

Tensor resident_in(const Tensor& tensor, const Handle<Memory>& memory) {
  return memory->reaches(storage_of(tensor).memory()) ? tensor : copied_to(tensor, memory);
}

Tensor copied_to(const Tensor& tensor, const Handle<Memory>& memory) {
  const TensorState& source = state_of(tensor);
  const Handle<Memory>& own = source.storage->shared_memory();
  const bool meets_device = memory->is_device() || own->is_device();
  if (!meets_device || tensor.element_count() == 0 || (memory != own && !has_gaps(source))) {
    return span_copied_to(source, memory);
  }
  Tensor moved = compact_like(source, memory);
  copy_between(without_repeats(moved), without_repeats(tensor));
  return moved;
}

void copy_through_host(const Tensor& destination, const Tensor& source) {
  if (source.element_count() == 0 || !storage_of(destination).memory().holds_bytes()) return;
  if (destination.is_contiguous() && source.is_contiguous()) {
    copy_span(state_of(destination), state_of(source));
    return;
  }
  const Handle<Memory> host = Access::state(destination.context()).host_memory();
  const Tensor values =
      storage_of(source).memory().is_host() ? source : download(state_of(source), host);
  if (storage_of(destination).memory().is_host()) {
    copy_in_host(destination, values);
  } else {
    upload(state_of(destination), values, host);
  }
}

void copy_between(const Tensor& destination, const Tensor& source) {
  if (source.element_count() == 0) return;
  Tensor target = destination;
  Tensor values = source;
  if (storage_of(source).memory().is_device()) {
    if (copy_on_device(target, source)) return;
    Tensor packed;
    if (has_gaps(state_of(source)) && copy_on_device(packed, without_repeats(source))) {
      values =
          strided_view(packed, source.shape(), broadcast_strides(state_of(packed), source.shape()));
    }
  }
  if (has_gaps(state_of(target)) && device_unpacks_into(target)) {
    const Tensor packed =
        uninitialized(target.context(), spec_of(target), storage_of(target).shared_memory());
    copy_through_host(packed, values);
    if (copy_on_device(target, packed)) return;
  }
  copy_through_host(target, values);
}

}  // namespace ferrule::detail
