#pragma once

#include "dispatch/launch.hpp"

// The core's own fills and copies, on a device's kernels, so that no bytes cross to the host. Each
// does nothing where there is no device, or it declines. Tapes see none of them.
namespace ferrule::detail {

/// Fills `output`, or makes it in the first backend's memory if it is undefined.
bool fill_on_device(const Context& context, const TensorSpec& spec, double value, Tensor& output);
/// A new tensor in the first backend's memory, or an undefined one.
Tensor zeros_on_device(const Context& context, const TensorSpec& spec);

/// Whether the tensor's device would copy a contiguous tensor into it.
bool device_unpacks_into(const Tensor& destination);
/// Copies within the source's device. An undefined destination is made there, contiguous.
bool copy_on_device(Tensor& destination, const Tensor& source);

/// Ahead of a write: gives a tensor that shares its buffer a copy of its own.
void unshare_on_device(const Tensor& tensor);
/// For a mapped tensor that each training step will write. If the memory is a device's, its private
/// copy is made there, since one on the host would cross twice in each step.
void move_mapped_to(const Handle<Memory>& memory, const Tensor& tensor);
/// Does that for what an optimizer's op updates, if a device will run it.
void move_updated_to_device(const Launch& launch);

}  // namespace ferrule::detail
