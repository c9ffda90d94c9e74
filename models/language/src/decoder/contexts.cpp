#include "decoder/contexts.hpp"

#include "ferrule/ops.hpp"

namespace ferrule::language {

Tensor PartContexts::for_caller(const Tensor& result) const {
  if (!result.defined() || result.context() == device_) return result;
  // to() would send it to the device, only for the caller to fetch it again.
  const auto owner = std::make_shared<Tensor>(contiguous(result));
  return device_.borrow(result.shape(), result.dtype(),
                        {static_cast<std::byte*>(owner->mutable_data()), result.byte_size()},
                        owner);
}

}  // namespace ferrule::language
