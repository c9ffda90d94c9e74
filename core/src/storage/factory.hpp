#pragma once

#include "ferrule/context.hpp"
#include "ferrule/storage_factory.hpp"

namespace ferrule::detail {

/// Deferred values that only convert a tensor which exists, such as a loaded weight. They are not
/// counted in MemoryStatistics::materialized_placeholders, as zeros and initializers are.
struct LazyConversion {
  Tensor source;
  Context context;
  DType dtype;

  Tensor operator()() const { return source.to(context).cast(dtype); }
};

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
