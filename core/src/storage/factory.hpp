#pragma once

#include "ferrule/storage_factory.hpp"

namespace ferrule::detail {

/// Lazy placeholders, and storage in the memory of the context's first backend.
class DefaultFactory final : public StorageFactory {
 public:
  Tensor zeros(const Context& context, const Shape& shape, DType dtype) override;
  Tensor placeholder(const Context& context, const Shape& shape, DType dtype,
                     Deferred values) override;
  Tensor full(const Context& context, const Shape& shape, double value, DType dtype) override;
  Tensor random(const Context& context, const Shape& shape, const Distribution& distribution,
                Seed seed, DType dtype) override;
  Tensor from_data(const Context& context, const Shape& shape, DType dtype,
                   std::span<const std::byte> bytes) override;
};

}  // namespace ferrule::detail
