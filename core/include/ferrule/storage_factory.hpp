#pragma once

#include <functional>
#include <memory>
#include <string>

#include "ferrule/tensor.hpp"

#pragma GCC visibility push(default)
namespace ferrule {

/// Names a sequence of random numbers, which is the same on every backend and thread count.
struct Seed {
  uint64_t value = 0;
  uint64_t stream = 0;
};

/// offset + scale * r, where r is uniform in [0, 1) or standard normal.
struct Distribution {
  enum class Kind { uniform, normal };

  Kind kind = Kind::uniform;
  double offset = 0;
  double scale = 1;

  static Distribution uniform(double low, double high) { return {Kind::uniform, low, high - low}; }
  static Distribution normal(double mean, double deviation) {
    return {Kind::normal, mean, deviation};
  }
};

/// Computes a placeholder's values when they are first needed.
using Deferred = std::function<Tensor()>;

/// Makes the storage behind a Context's factory functions. A custom factory needs only `zeros`, for
/// which it can `borrow` memory of its own: the other new tensors are then built on that.
class StorageFactory {
 public:
  virtual ~StorageFactory() = default;

  /// Contiguous, writable and allocated now.
  virtual Tensor zeros(const Context& context, const Shape& shape, DType dtype) = 0;
  /// By default `zeros`, given the deferred values at once if there are any.
  virtual Tensor placeholder(const Context& context, const Shape& shape, DType dtype,
                             Deferred values);
  virtual Tensor ones(const Context& context, const Shape& shape, DType dtype);
  virtual Tensor full(const Context& context, const Shape& shape, double value, DType dtype);
  virtual Tensor random(const Context& context, const Shape& shape,
                        const Distribution& distribution, Seed seed, DType dtype);
  virtual Tensor from_data(const Context& context, const Shape& shape, DType dtype,
                           std::span<const std::byte> bytes);
  virtual Tensor borrow(const Context& context, const Shape& shape, DType dtype,
                        std::span<std::byte> bytes, std::shared_ptr<void> owner);
  virtual Tensor mapped(const Context& context, const Shape& shape, DType dtype,
                        const std::string& path, uint64_t byte_offset);
};

}  // namespace ferrule
#pragma GCC visibility pop
