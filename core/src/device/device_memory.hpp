#pragma once

#include "device/backend_memory.hpp"
#include "device/upload_cache.hpp"

namespace ferrule::detail {

/// A device's memory, with a pool of freed buffers and its copies of mapped tensors. A device works
/// in the order of the calls, so a buffer can be used again while its last user is still queued.
class DeviceMemory final : public BackendMemory {
 public:
  using BackendMemory::BackendMemory;
  ~DeviceMemory() override;

  void* take(size_t bytes) override;
  void give_back(void* buffer, size_t bytes) noexcept override;
  void limit_cache(size_t bytes) override;
  void empty_cache() override;
  void forget(const MappedRegion& region) noexcept override;

  /// A mapped view's copy in `self`, which is this memory. It must not be written.
  Tensor uploaded(const Tensor& view, const Handle<Memory>& self, bool contiguous);
  struct Placed {
    Handle<Storage> storage;
    /// It is the mapped pages themselves.
    bool is_borrowed = false;
  };
  /// Mapped bytes in `self`, by the backend's constants extension or else as a plain copy.
  Placed place_constant(std::span<const std::byte> bytes, const Handle<Memory>& self);
  /// Frees all that no tensor holds.
  void drop_caches() noexcept;

 private:
  struct Buffer {
    void* handle;
    size_t bytes;
  };
  bool free_something() override;
  void distrust_queue() override { uploads_.clear(); }
  void shrink_pool(size_t live_bytes) noexcept;
  void shrink_pool_to(size_t bytes) noexcept;

  UploadCache uploads_;
  std::vector<Buffer> pool_;  // oldest first
  size_t pooled_bytes_ = 0;
  size_t taken_bytes_ = 0;
  /// Of the taken bytes, without the copies of mapped tensors.
  size_t peak_bytes_ = 0;
  size_t limit_ = SIZE_MAX;
};

/// For memory that is_device().
inline DeviceMemory& as_device(Memory& memory) { return static_cast<DeviceMemory&>(memory); }
inline DeviceClock* clock_of(Memory& memory) {
  return memory.is_device() ? as_device(memory).clock() : nullptr;
}

}  // namespace ferrule::detail
