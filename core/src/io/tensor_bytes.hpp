#pragma once

#include <functional>
#include <span>

#include "base/private_api.hpp"
#include "ferrule/tensor.hpp"

namespace ferrule::detail {

using ByteSink = std::function<void(std::span<const std::byte> piece)>;

/// Refuses a tensor that has nothing to save. The error starts with `described`.
void require_values(const std::string& described, const Tensor& tensor);

/// Hands over a tensor's bytes in row-major order. One that is strided or in a device's memory
/// goes through a small buffer.
FERRULE_PRIVATE_API void stream_bytes(const Tensor& tensor, const ByteSink& sink);

}  // namespace ferrule::detail
