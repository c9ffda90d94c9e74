#include "device/housekeeping.hpp"

#include "dispatch/offer.hpp"
#include "storage/mapped_region.hpp"

namespace ferrule::detail {
namespace {

/// The forms in which a device may take a buffer as bytes, whatever it holds.
std::vector<TensorSpec> flat_specs(size_t bytes, DType own) {
  std::vector<TensorSpec> specs;
  for (const DType dtype : {own, DType::i32, DType::f32, DType::u8}) {
    const auto size = static_cast<size_t>(block_bytes(dtype));
    if (block_elements(dtype) != 1 || bytes % size != 0) continue;
    specs.push_back({{static_cast<int64_t>(bytes / size)}, dtype});
  }
  return specs;
}

/// The backend whose memory holds the tensor, if it has `copy`. An observer reads tensors to check
/// the kernels, so it must get them without any.
Link* copying_link(const Tensor& tensor) {
  const ContextState& context = Access::state(tensor.context());
  const Handle<Memory>& memory = storage_of(tensor).shared_memory();
  if (!memory->is_device() || context.observer() != nullptr) return nullptr;
  for (const auto& link : context.links()) {
    if (link->memory == memory && link->backend->kernel(FERRULE_OP_COPY) != nullptr) {
      return link.get();
    }
  }
  return nullptr;
}

}  // namespace

bool fill_on_device(const Context& context, const TensorSpec& spec, double value, Tensor& output) {
  const ContextState& state = Access::state(context);
  if (!state.home_memory()->is_device() || thread_state.shapes_only) return false;
  Link& link = *state.candidates(FERRULE_OP_FILL).front();
  if (link.memory != state.home_memory() || link.backend->kernel(FERRULE_OP_FILL) == nullptr) {
    return false;
  }
  const Attributes attrs = FerruleValueAttrs{.value = value};
  const Launch launch{context, fill_op, attrs, {}, {&output, 1}, spec};
  return would_accept(link, launch, Staging::same_layout) && try_launch(launch);
}

Tensor zeros_on_device(const Context& context, const TensorSpec& spec) {
  const size_t bytes = byte_size(spec.shape, spec.dtype);
  if (bytes == 0 || !Access::state(context).home_memory()->is_device()) return {};
  for (const TensorSpec& flat : flat_specs(bytes, spec.dtype)) {
    Tensor zeros;
    if (fill_on_device(context, flat, 0, zeros)) {
      return Access::make_tensor(context, spec, state_of(zeros).storage);
    }
  }
  return {};
}

bool device_unpacks_into(const Tensor& destination) {
  Link* link = copying_link(destination);
  if (link == nullptr) return false;
  // Only its layout is looked at.
  const TensorState& state = state_of(destination);
  const Tensor packed = Access::make_tensor(state.context, state.spec,
                                            contiguous_strides(state.spec), state.storage, 0);
  Tensor output = destination;
  return would_accept(
      *link, {state.context, copy_op, no_attributes(), {&packed, 1}, {&output, 1}, state.spec},
      Staging::same_layout);
}

bool copy_on_device(Tensor& destination, const Tensor& source) {
  Link* link = copying_link(source);
  if (link == nullptr) return false;
  if (destination.defined() && storage_of(destination).shared_memory() != link->memory)
    return false;
  return call_kernel(*link,
                     {source.context(),
                      copy_op,
                      no_attributes(),
                      {&source, 1},
                      {&destination, 1},
                      spec_of(source)},
                     false);
}

void unshare_on_device(const Tensor& tensor) {
  const TensorState& state = state_of(tensor);
  Storage& storage = *state.storage;
  storage.buffer();
  if (!storage.is_shared() || storage.bytes() == 0) return;
  for (const TensorSpec& flat : flat_specs(storage.bytes(), state.spec.dtype)) {
    // A float kernel need not keep the bits of what is no float.
    if (is_float(flat.dtype) && flat.dtype != state.spec.dtype) continue;
    Tensor own;
    if (copy_on_device(own, Access::make_tensor(state.context, flat, state.storage))) {
      storage.take_over(state_of(own).storage);
      return;
    }
  }
}

void move_mapped_to(const Handle<Memory>& memory, const Tensor& tensor) {
  Storage& storage = storage_of(tensor);
  if (!memory->is_device() || storage.region() == nullptr || storage.bytes() == 0) return;
  const std::span mapped(static_cast<std::byte*>(storage.buffer()), storage.bytes());
  auto own = Handle<Storage>::make(memory, mapped.size());
  own->write(0, mapped.data(), mapped.size());
  MappedRegion::release_pages(mapped);
  storage.take_over(std::move(own));
}

void move_updated_to_device(const Launch& launch) {
  Link& link = *Access::state(launch.context).candidates(launch.op.slot).front();
  if (!link.memory->is_device()) return;
  for (const Tensor& output : launch.outputs) {
    if (storage_of(output).region() != nullptr && accepts(link, launch)) {
      move_mapped_to(link.memory, output);
    }
  }
}

}  // namespace ferrule::detail
