#pragma once

#include <array>
#include <functional>

#include "storage/memory.hpp"

namespace ferrule::detail {

/// The bytes that tensors view: allocated, borrowed, or not there until first needed.
class Storage {
 public:
  using Maker = std::function<std::shared_ptr<Storage>()>;

  /// Allocates now, uninitialized.
  Storage(std::shared_ptr<Memory> memory, size_t bytes);
  /// A placeholder, which on first use takes over what `make` returns.
  Storage(std::shared_ptr<Memory> memory, size_t bytes, Maker make);
  /// Someone else's host memory.
  Storage(std::shared_ptr<Memory> memory, size_t bytes, void* start, std::shared_ptr<void> owner,
          bool read_only);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// Materializes a placeholder, which may run ops: never call this with a context locked.
  void* buffer() {
    if (is_placeholder()) materialize();
    return buffer_;
  }
  /// Call before each write. Read-only memory is replaced with a copy.
  void begin_write();

  Memory& memory() const { return *memory_; }
  const std::shared_ptr<Memory>& shared_memory() const { return memory_; }
  size_t bytes() const { return bytes_; }
  bool is_placeholder() const { return placeholder_.load(std::memory_order_acquire); }
  bool is_read_only() const { return read_only_; }
  bool owns_buffer() const { return owns_buffer_; }
  /// The number of writes so far, by which a tape notices that a saved tensor has changed.
  uint64_t version() const { return version_.load(std::memory_order_relaxed); }

 private:
  struct Lazy {
    std::mutex mutex;
    Maker make;
  };
  void materialize();
  void take_over(std::shared_ptr<Storage> other);

  std::shared_ptr<Memory> memory_;
  size_t bytes_;
  void* buffer_ = nullptr;
  std::shared_ptr<void> owner_;
  std::unique_ptr<Lazy> lazy_;
  std::atomic<uint64_t> version_{0};
  std::atomic<bool> placeholder_{false};
  bool read_only_ = false;
  bool owns_buffer_ = false;
  // Scalars and other tiny tensors live here, which saves them an allocation.
  alignas(16) std::array<std::byte, 64> inline_bytes_;
};

}  // namespace ferrule::detail
