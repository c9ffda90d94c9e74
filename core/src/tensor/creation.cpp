#include "base/refuse.hpp"
#include "dispatch/context_state.hpp"
#include "dispatch/thread_state.hpp"
#include "ferrule/tape.hpp"
#include "tensor/transfer.hpp"

namespace ferrule::detail {
namespace {

// Placeholders must stay independent, so they take over only storage that nothing else can reach.
bool can_take_over(const Tensor& tensor, const Memory& memory) {
  const TensorState& state = state_of(tensor);
  return is_sole_view(tensor) && state.storage->owns_buffer() &&
         &state.storage->memory() == &memory && state.storage->bytes() == tensor.byte_size() &&
         tensor.is_contiguous();
}

}  // namespace

Tensor uninitialized(const Context& context, const TensorSpec& spec, const Handle<Memory>& memory) {
  return Access::make_tensor(context, spec,
                             Handle<Storage>::make(memory, byte_size(spec.shape, spec.dtype)));
}

Tensor uninitialized(const Context& context, const TensorSpec& spec) {
  return uninitialized(context, spec, Access::state(context).home_memory());
}

Tensor cleared(const Context& context, const TensorSpec& spec) {
  Tensor result = uninitialized(context, spec);
  Storage& storage = storage_of(result);
  storage.memory().clear(storage.buffer(), storage.bytes());
  return result;
}

Tensor from_bytes(const Context& context, const TensorSpec& spec,
                  std::span<const std::byte> bytes) {
  // Inferring shapes allocates no tensor, not even for an op's constants.
  if (thread_state.shapes_only && bytes.size() == byte_size(spec.shape, spec.dtype)) {
    return deferred(context, spec, [context, spec, kept = std::vector(bytes.begin(), bytes.end())] {
      return from_bytes(context, spec, kept);
    });
  }
  Tensor result = uninitialized(context, spec);
  Storage& storage = storage_of(result);
  if (storage.memory().is_host() && storage.bytes() == bytes.size()) {
    // Not ranges::copy, which in GCC 12 goes byte by byte.
    std::copy_n(bytes.data(), bytes.size(), static_cast<std::byte*>(storage.buffer()));
  } else {
    result.write_bytes(bytes);
  }
  return result;
}

Tensor compute_deferred(const Deferred& values, const TensorSpec& spec) {
  const Tape::Pause pause;
  const ShapesOnly compute_values(false);
  Tensor result = values();
  if (spec_of(result) != spec) {
    refuse("placeholder: it is {}{}, but its deferred values are {}", spec.dtype, spec.shape,
           result);
  }
  return result;
}

Tensor deferred(const Context& context, const TensorSpec& spec, Deferred values) {
  const Handle<Memory>& memory = Access::state(context).home_memory();
  auto make = [=, values = std::move(values)] {
    const Tensor made = compute_deferred(values, spec);
    if (can_take_over(made, *memory)) return state_of(made).storage;
    const Tensor own = uninitialized(context, spec, memory);
    copy_between(own, made);
    return state_of(own).storage;
  };
  return Access::make_tensor(
      context, spec,
      Handle<Storage>::make(memory, byte_size(spec.shape, spec.dtype), std::move(make)));
}

Tensor borrowed(const Context& context, const TensorSpec& spec, void* start,
                std::shared_ptr<void> owner, bool read_only) {
  return Access::make_tensor(
      context, spec,
      Handle<Storage>::make(Access::state(context).host_memory(), byte_size(spec.shape, spec.dtype),
                            start, std::move(owner), read_only));
}

Tensor lazy_copy(const Tensor& tensor) {
  const TensorState& state = state_of(tensor);
  const size_t bytes = spanned_bytes(state);
  Handle<Storage> storage = state.storage->share(state.byte_offset, bytes);
  if (storage) return Access::make_tensor(state.context, state.spec, state.strides, storage, 0);
  return copied_to(tensor, state.storage->shared_memory());
}

Tensor strided_view(const Tensor& base, const Shape& shape, const Dims& strides,
                    int64_t block_offset) {
  const TensorState& state = state_of(base);
  const DType dtype = state.spec.dtype;
  const size_t offset =
      shape.element_count() == 0 ? 0 : state.byte_offset + block_offset * block_bytes(dtype);
  return Access::make_tensor(state.context, TensorSpec{shape, dtype}, strides, state.storage,
                             offset);
}

}  // namespace ferrule::detail
