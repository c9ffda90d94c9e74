#pragma once

#include <functional>
#include <span>

#include "ferrule/tensor.hpp"

namespace ferrule::detail {

using ByteSink = std::function<void(std::span<const std::byte> piece)>;

/// Hands over a tensor's bytes in row-major order. One that is strided or in a device's memory
/// goes through a small buffer.
void stream_bytes(const Tensor& tensor, const ByteSink& sink);

}  // namespace ferrule::detail
