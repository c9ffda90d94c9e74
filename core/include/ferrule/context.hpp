#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ferrule/error.hpp"
#include "ferrule/storage_factory.hpp"
#include "ferrule/tensor.hpp"

namespace ferrule {

namespace detail {
class ContextState;
}

#pragma GCC visibility push(default)

struct Registry;

struct ContextOptions {
  /// Registered names or library paths, in place of the registry's chain.
  std::vector<std::string> chain;
  /// A registry file, in place of $FERRULE_CONFIG.
  std::string config;
  /// 0: as the registry says.
  int threads = 0;
  /// Makes each fallback to another backend an UnsupportedError.
  bool strict = false;
  /// Times every call, for op_statistics().
  bool profile = false;
  /// Null: lazy placeholders, in the first backend's memory.
  std::shared_ptr<StorageFactory> factory;
};

struct BackendInfo {
  /// As the registry and the chain call it.
  std::string name;
  std::string library;
  /// As the plugin calls itself.
  std::string plugin_name;
  std::string version;
  std::string abi_version;
  /// The SIMD target or device in use; may be empty.
  std::string target;
  std::vector<std::string> ops;
};

/// Tensor storage that a context allocated, without borrowed or mapped memory. On the void backend
/// these are the figures that a real one would have.
struct MemoryStatistics {
  size_t live_bytes = 0;
  size_t peak_bytes = 0;
  uint64_t allocations = 0;
  uint64_t materialized_placeholders = 0;
};

struct OpStatistics {
  std::string op;
  std::string backend;
  uint64_t calls = 0;
  /// The calls that came here because an earlier backend could not run them.
  uint64_t fallbacks = 0;
  /// Both are 0 without ContextOptions::profile. A multiply-add is two operations.
  double seconds = 0;
  double flops = 0;
};

/// A chain of loaded backends, with their threads and memory. It is a cheap handle, and its tensors
/// keep it alive. Threads may share one, but then take turns; separate contexts are independent.
class Context {
 public:
  static Context open(const ContextOptions& options = {});
  /// Reads no file, so `options.config` must be empty. `options.chain` replaces the registry's.
  static Context from_registry(const Registry& registry, const ContextOptions& options = {});

  /// A placeholder: it allocates nothing until its first read or write.
  Tensor zeros(const Shape& shape, DType dtype = DType::f32) const;
  /// A placeholder that calls `values` once, if it is ever read or written.
  Tensor placeholder(const Shape& shape, DType dtype, Deferred values) const;
  Tensor ones(const Shape& shape, DType dtype = DType::f32) const;
  Tensor full(const Shape& shape, double value, DType dtype = DType::f32) const;
  /// Draws with next_seed().
  Tensor random(const Shape& shape, const Distribution& distribution = {},
                DType dtype = DType::f32) const;
  Tensor random(const Shape& shape, const Distribution& distribution, Seed seed,
                DType dtype = DType::f32) const;
  /// Copies row-major values.
  template <Element T = float>
  Tensor from_data(const Shape& shape, const std::vector<T>& values) const {
    if constexpr (std::same_as<T, bool>) {
      const std::vector<uint8_t> bytes(values.begin(), values.end());
      return from_data(shape, DType::bool_, std::as_bytes(std::span(bytes)));
    } else {
      return from_data(shape, dtype_of<T>(), std::as_bytes(std::span(values)));
    }
  }
  Tensor from_data(const Shape& shape, DType dtype, std::span<const std::byte> bytes) const;
  /// Uses the caller's memory, which must outlive the tensor and its views, or belong to `owner`.
  Tensor borrow(const Shape& shape, DType dtype, std::span<std::byte> bytes,
                std::shared_ptr<void> owner = {}) const;
  /// Maps part of a file. The first write makes a private copy; the file never changes.
  Tensor mapped(const Shape& shape, DType dtype, const std::string& path,
                uint64_t byte_offset = 0) const;

  /// Restarts next_seed(), which layers and random() draw from. The seed starts as 0.
  void set_seed(uint64_t seed) const;
  Seed next_seed() const;

  /// The chain in order, and then any backends that only routes name.
  std::vector<BackendInfo> backends() const;
  int threads() const;
  /// False on the void backend, whose tensors cannot be read.
  bool holds_values() const;

  /// One entry for each op and backend that has run it.
  std::vector<OpStatistics> op_statistics() const;
  MemoryStatistics memory_statistics() const;
  void reset_peak_bytes() const;
  /// Large freed buffers are kept for reuse, up to twice the peak. From now on, they are returned
  /// to the system rather than let them and the live tensors together exceed `total_bytes`.
  void limit_buffer_cache(size_t total_bytes) const;
  /// Returns those that are kept now, and leaves the limit as it is.
  void empty_buffer_cache() const;

  friend bool operator==(const Context&, const Context&) = default;

 private:
  friend struct detail::Access;
  explicit Context(detail::Handle<detail::ContextState> state) : state_(std::move(state)) {}

  detail::Handle<detail::ContextState> state_;
};

#pragma GCC visibility pop
}  // namespace ferrule
