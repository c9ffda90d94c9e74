#pragma once

#include <atomic>
#include <span>
#include <utility>
#include <vector>

#include "dispatch/backend.hpp"
#include "ferrule/registry.hpp"
#include "runner/workers.hpp"

namespace ferrule::conformance::runner {

using Bytes = std::vector<std::byte>;

/// A plugin's function returned FERRULE_OUT_OF_MEMORY, or its `allocate` failed.
class NoDeviceMemory : public Error {
 public:
  using Error::Error;
};

/// The same, from a device that says itself that it has not so much.
class BeyondDevice : public NoDeviceMemory {
 public:
  using NoDeviceMemory::NoDeviceMemory;
};

/// One context of a plugin, reached through the plugin's own functions alone: no pool, cache or
/// wait of the core comes between. A function that returns no status throws Error if it fails.
class Instance {
 public:
  /// Borrows the core's context.
  explicit Instance(const detail::Backend& backend);
  /// Creates a further context, with the suite's own workers.
  Instance(const detail::Backend& backend, const BackendEntry& entry, uint32_t workers);
  ~Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  const detail::Backend& backend() const { return backend_; }
  uint32_t memory_kind() const { return memory_ != nullptr ? memory_->memory : kHost; }
  bool is_host() const { return memory_ == nullptr; }
  const detail::DeviceExtensions& extensions() const { return extensions_; }
  const Precision& precision() const { return extensions_.precision; }
  /// As of now, if the plugin describes one.
  std::optional<DeviceInfo> device() const;
  /// Whether the plugin has called this context's `parallel_for` on behalf of another one.
  bool lent_its_workers() const { return lent_workers_; }

  FerruleStatus supports(const FerruleCall& call, uint64_t& workspace_bytes) const;
  /// Does not wait.
  FerruleStatus launch(const FerruleCall& call) const;
  FerruleStatus synchronize(FerruleError* error) const;

  // Without the memory extension, these work on the heap.
  void* allocate(size_t bytes) const;
  void release(void* buffer) const;
  void write(void* buffer, size_t offset, std::span<const std::byte> source) const;
  /// Waits first, as the host must.
  void read(void* buffer, size_t offset, std::span<std::byte> destination) const;
  void wait() const;

  struct Constant {
    void* buffer = nullptr;
    uint32_t borrowed = 0;
  };
  /// Nothing if the plugin answers FERRULE_UNSUPPORTED.
  std::optional<Constant> prepare(std::span<const std::byte> source) const;
  void mark() const;
  std::vector<uint64_t> read_marks(uint32_t count) const;

 private:
  static constexpr uint32_t kHost = FERRULE_MEMORY_HOST;

  void find_extensions();
  template <class Function, class... Arguments>
  auto enter(Function function, Arguments... arguments) const;
  template <class Function, class... Arguments>
  void require(const char* name, Function function, Arguments... arguments) const;

  const detail::Backend& backend_;
  std::optional<Workers> workers_;
  FerruleHost host_{};
  FerruleContext* context_ = nullptr;
  const FerruleMemoryExtension* memory_ = nullptr;
  detail::DeviceExtensions extensions_;
  std::atomic<bool> lent_workers_ = false;
};

/// Memory of an instance, for as long as this lives. It is null if it has no bytes.
class Buffer {
 public:
  Buffer(const Instance& instance, size_t bytes)
      : handle_(bytes != 0 ? instance.allocate(bytes) : nullptr),
        owner_(bytes != 0 ? &instance : nullptr) {}
  /// Takes over a constant.
  Buffer(const Instance& instance, const Instance::Constant& constant)
      : handle_(constant.buffer), owner_(&instance) {}
  Buffer(Buffer&& other) noexcept
      : handle_(other.handle_), owner_(std::exchange(other.owner_, nullptr)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(owner_, other.owner_);
    return *this;
  }
  ~Buffer() { release(); }

  void* get() const { return handle_; }
  void release() {
    if (owner_ != nullptr) std::exchange(owner_, nullptr)->release(handle_);
  }

 private:
  /// A device may count its handles from 0.
  void* handle_;
  const Instance* owner_;
};

}  // namespace ferrule::conformance::runner
