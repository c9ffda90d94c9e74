#pragma once

#include "ferrule/context.hpp"
#include "storage/storage.hpp"

namespace ferrule::detail {

struct TensorSpec {
  Shape shape;
  DType dtype = DType::f32;

  friend bool operator==(const TensorSpec&, const TensorSpec&) = default;
};

struct TensorState {
  TensorState(Context owner, const TensorSpec& tensor_spec, const Dims& block_strides,
              std::shared_ptr<Storage> bytes, size_t offset)
      : context(std::move(owner)),
        spec(tensor_spec),
        strides(block_strides),
        storage(std::move(bytes)),
        byte_offset(offset) {}

  Context context;
  TensorSpec spec;
  Dims strides;
  std::shared_ptr<Storage> storage;
  size_t byte_offset;
  bool requires_grad = false;
};

/// The core's way into the public handles.
struct Access {
  static const std::shared_ptr<TensorState>& pointer(const Tensor& tensor) { return tensor.state_; }
  static ContextState& state(const Context& context) { return *context.state_; }
  static Tensor wrap(std::shared_ptr<TensorState> state) {
    Tensor tensor;
    tensor.state_ = std::move(state);
    return tensor;
  }
};

[[noreturn]] void refuse_undefined_tensor();

inline TensorState& state_of(const Tensor& tensor) {
  if (!tensor.defined()) refuse_undefined_tensor();
  return *Access::pointer(tensor);
}
inline const TensorSpec& spec_of(const Tensor& tensor) { return state_of(tensor).spec; }
inline Storage& storage_of(const Tensor& tensor) { return *state_of(tensor).storage; }
inline bool same_tensor(const Tensor& a, const Tensor& b) {
  return Access::pointer(a) == Access::pointer(b);
}

// Layout

size_t alignment(DType dtype);
/// The shape with its last extent counted in blocks.
Shape shape_in_blocks(const TensorSpec& spec);
Dims contiguous_strides(const TensorSpec& spec);
/// The strides that repeat a tensor to a shape that it can be broadcast to.
Dims broadcast_strides(const TensorState& tensor, const Shape& shape);
/// The distance from a view's first byte to just past its last.
size_t spanned_bytes(const TensorState& tensor);
/// True if two of the view's elements may be the same memory, as after broadcast or unfold.
bool overlaps_itself(const TensorState& tensor);

// New tensors. These bypass the context's factory. No memory means that of the first backend.

Tensor uninitialized(const Context& context, const TensorSpec& spec,
                     const std::shared_ptr<Memory>& memory);
Tensor uninitialized(const Context& context, const TensorSpec& spec);
Tensor cleared(const Context& context, const TensorSpec& spec);
Tensor from_bytes(const Context& context, const TensorSpec& spec, std::span<const std::byte> bytes);
Tensor deferred(const Context& context, const TensorSpec& spec, Deferred values);
Tensor borrowed(const Context& context, const TensorSpec& spec, void* start,
                std::shared_ptr<void> owner, bool read_only);
/// The caller keeps the view within the storage. Tapes do not see this.
Tensor strided_view(const Tensor& base, const Shape& shape, const Dims& strides,
                    int64_t block_offset = 0);

/// Calls `values` out of sight of tapes, and checks what it returns.
Tensor compute_deferred(const Deferred& values, const TensorSpec& spec);

}  // namespace ferrule::detail
