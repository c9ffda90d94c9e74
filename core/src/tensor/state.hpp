#pragma once

#include "base/private_api.hpp"
#include "ferrule/context.hpp"
#include "storage/storage.hpp"

namespace ferrule::detail {

struct TensorSpec {
  Shape shape;
  DType dtype = DType::f32;

  friend bool operator==(const TensorSpec&, const TensorSpec&) = default;
};

struct TensorState final : Counted, Recycled {
  static constexpr size_t kNotPacked = SIZE_MAX;

  /// Any view.
  FERRULE_PRIVATE_API TensorState(Context owner, const TensorSpec& tensor_spec,
                                  const Dims& block_strides, Handle<Storage> bytes, size_t offset);
  /// All of `bytes`, packed.
  TensorState(Context owner, const TensorSpec& tensor_spec, Handle<Storage> bytes);
  /// All of `bytes`, in the context and the layout of a packed tensor.
  TensorState(const TensorState& like, Handle<Storage> bytes)
      : context(like.context),
        spec(like.spec),
        strides(like.strides),
        packed_bytes(like.packed_bytes),
        storage(std::move(bytes)) {}

  /// Whether the strides are exactly contiguous_strides(spec).
  bool is_packed() const { return packed_bytes != kNotPacked; }
  /// Makes every handle of this tensor see the other's values. It keeps its identity.
  void become(const TensorState& other);

  Context context;
  TensorSpec spec;
  Dims strides;
  size_t packed_bytes;
  Handle<Storage> storage;
  size_t byte_offset = 0;
  Identity identity;
  Handle<Lineage> lineage;
  bool requires_grad = false;
};
static_assert(sizeof(TensorState) <= Recycled::kBlockBytes);

/// The core's way into the public handles.
struct Access {
  static Context make_context(Handle<ContextState> state) { return Context(std::move(state)); }
  static const Handle<TensorState>& handle(const Tensor& tensor) { return tensor.state_; }
  /// A template, so that only its callers need the whole of ContextState.
  template <class State = ContextState>
  static State& state(const Context& context) {
    const Handle<State>& handle = context.state_;
    return *handle;
  }
  /// Takes the arguments of a constructor of TensorState.
  template <class... Arguments>
  static Tensor make_tensor(Arguments&&... arguments) {
    return Tensor(Handle<TensorState>::make(std::forward<Arguments>(arguments)...));
  }
};

[[noreturn]] FERRULE_PRIVATE_API void refuse_undefined_tensor();

inline TensorState& state_of(const Tensor& tensor) {
  if (!tensor.defined()) refuse_undefined_tensor();
  return *Access::handle(tensor);
}
inline const TensorSpec& spec_of(const Tensor& tensor) { return state_of(tensor).spec; }
inline Storage& storage_of(const Tensor& tensor) { return *state_of(tensor).storage; }
inline bool same_tensor(const Tensor& a, const Tensor& b) {
  return Access::handle(a) == Access::handle(b);
}
/// Whether this handle is the only way to reach its storage.
inline bool is_sole_view(const Tensor& tensor) {
  return state_of(tensor).storage.is_sole() && Access::handle(tensor).is_sole();
}

// Layout

FERRULE_PRIVATE_API size_t alignment(DType dtype);
/// The shape with its last extent counted in blocks.
FERRULE_PRIVATE_API Shape shape_in_blocks(const TensorSpec& spec);
FERRULE_PRIVATE_API Dims contiguous_strides(const TensorSpec& spec);
/// The strides that repeat a tensor to a shape that it can be broadcast to.
FERRULE_PRIVATE_API Dims broadcast_strides(const TensorState& tensor, const Shape& shape);
/// The distance from a view's first byte to just past its last.
FERRULE_PRIVATE_API size_t spanned_bytes(const TensorState& tensor);
/// True if two of the view's elements may be the same memory, as after broadcast or unfold.
bool overlaps_itself(const TensorState& tensor);

// New tensors. These bypass the context's factory. No memory means that of the first backend.

Tensor uninitialized(const Context& context, const TensorSpec& spec, const Handle<Memory>& memory);
FERRULE_PRIVATE_API Tensor uninitialized(const Context& context, const TensorSpec& spec);
FERRULE_PRIVATE_API Tensor cleared(const Context& context, const TensorSpec& spec);
FERRULE_PRIVATE_API Tensor from_bytes(const Context& context, const TensorSpec& spec,
                                      std::span<const std::byte> bytes);
FERRULE_PRIVATE_API Tensor deferred(const Context& context, const TensorSpec& spec,
                                    Deferred values);
Tensor borrowed(const Context& context, const TensorSpec& spec, void* start,
                std::shared_ptr<void> owner, bool read_only);
/// The caller keeps the view within the storage. Tapes do not see this.
FERRULE_PRIVATE_API Tensor strided_view(const Tensor& base, const Shape& shape, const Dims& strides,
                                        int64_t block_offset = 0);

/// A tensor with the same values, which parts from this one at the first write to either. Until
/// then they share their bytes, and a placeholder stays one.
Tensor lazy_copy(const Tensor& tensor);

/// Calls `values` out of sight of tapes, and checks what it returns.
Tensor compute_deferred(const Deferred& values, const TensorSpec& spec);

}  // namespace ferrule::detail
