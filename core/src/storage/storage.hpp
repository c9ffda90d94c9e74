#pragma once

#include <array>
#include <functional>

#include "storage/memory.hpp"
#include "storage/recycled.hpp"
#include "support/identity.hpp"
#include "support/sanitizer.hpp"

namespace ferrule::detail {

/// The bytes that tensors view: allocated, borrowed, or not there until first needed.
class Storage final : public Counted, public Recycled {
 public:
  using Maker = std::function<Handle<Storage>()>;

  /// Allocates now, uninitialized.
  Storage(const Handle<Memory>& memory, size_t bytes)
      : owns_buffer_(true), bytes_(bytes), memory_(memory) {
    if (memory->is_host() && bytes <= (kAddressSanitizer ? 0 : inline_bytes_.size())) {
      buffer_ = inline_bytes_.data();
    } else {
      buffer_ = bytes != 0 ? memory->allocate(bytes) : nullptr;
    }
    memory->counters().count_allocation(bytes);
  }
  /// A placeholder, which on first use takes over what `make` returns.
  Storage(Handle<Memory> memory, size_t bytes, Maker make);
  /// Someone else's host memory.
  Storage(Handle<Memory> memory, size_t bytes, void* start, std::shared_ptr<void> owner,
          bool read_only);
  ~Storage() override;

  /// Materializes a placeholder, which may run ops: never call this with a context locked.
  void* buffer() {
    if (is_placeholder()) materialize();
    return buffer_;
  }
  /// Call before each write. Read-only memory is replaced with a copy.
  void begin_write();

  Memory& memory() const { return *memory_; }
  const Handle<Memory>& shared_memory() const { return memory_; }
  size_t bytes() const { return bytes_; }
  bool is_placeholder() const { return placeholder_.load(std::memory_order_acquire); }
  bool is_read_only() const { return read_only_; }
  bool owns_buffer() const { return owns_buffer_; }
  /// The number of writes so far, by which a tape notices that a saved tensor has changed.
  uint64_t version() const { return version_.load(std::memory_order_relaxed); }
  uint64_t identity() const { return identity_.get(); }

 private:
  /// Where a buffer that this storage did not allocate comes from, and what keeps it alive.
  struct Source {
    std::mutex mutex;
    Maker make;
    std::shared_ptr<void> owner;
    Handle<Storage> taken_over;
  };
  void materialize();
  void take_over(Handle<Storage> other);

  std::atomic<uint64_t> version_{0};
  Identity identity_;
  std::unique_ptr<Source> source_;
  std::atomic<bool> placeholder_{false};
  bool read_only_ = false;
  bool owns_buffer_ = false;
  size_t bytes_;
  void* buffer_;
  Handle<Memory> memory_;
  // Scalars and other tiny tensors live here, which saves them an allocation.
  alignas(16) std::array<std::byte, 128> inline_bytes_;
};
static_assert(sizeof(Storage) <= Recycled::kBlockBytes);

}  // namespace ferrule::detail
