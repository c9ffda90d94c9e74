#pragma once

#include "base/private_api.hpp"
#include "tensor/state.hpp"

// Moves bytes. Nothing here counts as a write or reaches a tape.
namespace ferrule::detail {

/// Whether the view's elements take fewer bytes than it spans.
bool has_gaps(const TensorState& tensor);

/// The tensor itself if `memory` reaches it, and otherwise a copy there.
Tensor resident_in(const Tensor& tensor, const Handle<Memory>& memory);

/// A copy with the same strides, except that one to or from a device leaves out the gaps.
Tensor copied_to(const Tensor& tensor, const Handle<Memory>& memory);

/// Copies between tensors of one shape and dtype, in any memory and layout, without any kernel.
FERRULE_PRIVATE_API void copy_through_host(const Tensor& destination, const Tensor& source);

/// The same, but a device's `copy` closes or opens the gaps, so that one transfer is enough.
void copy_between(const Tensor& destination, const Tensor& source);

}  // namespace ferrule::detail
