#pragma once

#include "ferrule/context.hpp"

namespace ferrule::speech {

/// Maps the one contiguous float tensor of a file from torch.save. Its pickle is never run: it is
/// only scanned for the tensor's type and shape, and one that holds anything else is refused.
Tensor read_torch_tensor(const Context& context, const std::string& path);

}  // namespace ferrule::speech
