#pragma once

#include "ferrule/context.hpp"

// Defined by <dlpack/dlpack.h>.
struct DLManagedTensor;

#pragma GCC visibility push(default)
namespace ferrule {

/// Views another library's tensor in host memory. Its deleter is called once, when the last view
/// is gone. After an error, the caller still owns it.
Tensor from_dlpack(const Context& context, DLManagedTensor* managed);

/// Shares a tensor in host memory until the result's deleter is called. DLPack cannot mark memory
/// as read-only, so a mapped tensor first makes its private copy. Tapes do not see outside writes.
[[nodiscard]] DLManagedTensor* to_dlpack(const Tensor& tensor);

}  // namespace ferrule
#pragma GCC visibility pop
