#pragma once

#include <array>
#include <functional>
#include <span>

#include "storage/memory.hpp"
#include "storage/recycled.hpp"
#include "support/identity.hpp"
#include "support/sanitizer.hpp"

namespace ferrule::detail {

struct Lineage;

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
      buffer_ = bytes != 0 ? memory->take(bytes) : nullptr;
    }
    memory->counters().count_allocation(bytes);
  }
  /// A placeholder, which on first use takes over what `make` returns.
  Storage(Handle<Memory> memory, size_t bytes, Maker make);
  /// Someone else's memory.
  Storage(Handle<Memory> memory, size_t bytes, void* start, std::shared_ptr<void> owner,
          bool read_only);
  ~Storage() override;

  /// Materializes a placeholder, which may run ops: never call this with a context locked.
  void* buffer() {
    if (is_placeholder()) materialize();
    return buffer_;
  }
  /// Call before each write. Memory that is read-only or shared is replaced with a copy.
  void begin_write();
  /// From now on, has the memory and the bytes of `own`, which are a copy of the present ones.
  void take_over(Handle<Storage> own);
  void read(size_t offset, void* destination, size_t bytes);
  void write(size_t offset, const void* source, size_t bytes);
  /// Notes the few bytes that a new buffer on a device holds, so that reading them needs no wait.
  void remember(std::span<const std::byte> bytes);
  /// Another storage over some of these bytes, until either is written. Null if they must be copied
  /// now, since they are tiny, a part of a device's buffer, or open to writes that go unseen.
  Handle<Storage> share(size_t offset, size_t bytes);
  bool is_shared() const {
    return source_ && source_->taken_over && !source_->taken_over.is_sole();
  }
  /// Another library may write to the buffer from now on.
  void mark_exported();
  bool is_exported() const { return exported_.load(); }
  /// A tape has saved these bytes, so an export must note what they were.
  void mark_saved() { saved_.store(true, std::memory_order_relaxed); }
  bool has_changed_since_export() { return checksum(0, bytes_) != checksum_at_export_.load(); }
  size_t checksum(size_t offset, size_t bytes);

  /// The lineage of what ops have written here in place, which every view may see.
  const Handle<Lineage>& written_from() const { return written_from_; }
  void set_written_from(Handle<Lineage> lineage) { written_from_ = std::move(lineage); }

  /// The part of a file that this views, or null.
  MappedRegion* region() const { return read_only_ ? source_->region.get() : nullptr; }
  void set_region(std::shared_ptr<MappedRegion> region) { source_->region = std::move(region); }
  /// The op whose fallback left these bytes in another memory than its first backend's, or -1.
  int fallback_op() const { return fallback_op_ - 1; }
  void set_fallback_op(int op) { fallback_op_ = static_cast<uint8_t>(op + 1); }

  Memory& memory() const { return *memory_; }
  const Handle<Memory>& shared_memory() const { return memory_; }
  size_t bytes() const { return bytes_; }
  bool is_placeholder() const { return placeholder_.load(std::memory_order_acquire); }
  /// Whether reading would make values, which a sharer of the placeholder may have made already.
  bool is_unmade() const;
  bool is_read_only() const { return read_only_; }
  /// What keeps read-only bytes alive, until the first write.
  const std::shared_ptr<void>& owner() const { return source_->owner; }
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
    std::shared_ptr<MappedRegion> region;
    Handle<Storage> taken_over;
    /// Where this storage starts in that one.
    size_t offset = 0;
  };
  void materialize();

  std::atomic<uint64_t> version_{0};
  Identity identity_;
  std::unique_ptr<Source> source_;
  std::atomic<bool> placeholder_{false};
  std::atomic<bool> exported_{false};
  std::atomic<bool> saved_{false};
  bool read_only_ = false;
  bool owns_buffer_ = false;
  bool is_remembered_ = false;
  uint8_t fallback_op_ = 0;
  static_assert(FERRULE_OP_COUNT < UINT8_MAX);
  size_t bytes_;
  void* buffer_;
  Handle<Memory> memory_;
  Handle<Lineage> written_from_;
  std::atomic<size_t> checksum_at_export_;
  // Scalars and other tiny tensors live here, which saves them an allocation. On a device,
  // this is what remember() was told.
  alignas(16) std::array<std::byte, 128> inline_bytes_;
};
static_assert(sizeof(Storage) <= Recycled::kBlockBytes);

}  // namespace ferrule::detail
