#pragma once

#include "base/private_api.hpp"
#include "tensor/state.hpp"

// Moves bytes without any backend's kernels. Nothing here counts as a write or reaches a tape.
namespace ferrule::detail {

/// The tensor itself if `memory` reaches it, and otherwise a copy there with the same strides.
Tensor resident_in(const Tensor& tensor, const Handle<Memory>& memory);

/// A copy with the same strides.
Tensor copied_to(const Tensor& tensor, const Handle<Memory>& memory);

/// Copies between tensors of one shape and dtype, in any memory and layout.
FERRULE_PRIVATE_API void copy_through_host(const Tensor& destination, const Tensor& source);

}  // namespace ferrule::detail
