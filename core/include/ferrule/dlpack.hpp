#pragma once

#include "ferrule/context.hpp"

// Defined by <dlpack/dlpack.h>.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

#pragma GCC visibility push(default)
namespace ferrule {

/// Views another library's tensor in host memory. Its deleter is called once, when the last view
/// is gone. After an error, the caller still owns it.
Tensor from_dlpack(const Context& context, DLManagedTensor* managed);

/// Shares a tensor in host memory until the result's deleter is called. This form cannot mark
/// memory as read-only, so a mapped tensor first makes its private copy. Tapes do not see outside
/// writes.
[[nodiscard]] DLManagedTensor* to_dlpack(const Tensor& tensor);

// The same for DLPack 1, in which read-only memory is shared too. The first write on our side then
// makes a private copy, which the other library does not see.

Tensor from_versioned_dlpack(const Context& context, DLManagedTensorVersioned* managed);
[[nodiscard]] DLManagedTensorVersioned* to_versioned_dlpack(const Tensor& tensor);

}  // namespace ferrule
#pragma GCC visibility pop
