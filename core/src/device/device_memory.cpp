#include "device/device_memory.hpp"

#include <algorithm>

namespace ferrule::detail {
namespace {

constexpr size_t kMostPooledBuffers = 4096;

}  // namespace

DeviceMemory::~DeviceMemory() { shrink_pool_to(0); }

void* DeviceMemory::take(size_t bytes) {
  const std::scoped_lock lock(mutex());
  pool_.reserve(kMostPooledBuffers + 1);  // so that give_back() cannot fail
  const auto newest = std::find_if(pool_.rbegin(), pool_.rend(),
                                   [&](const Buffer& buffer) { return buffer.bytes == bytes; });
  void* handle = nullptr;
  if (newest == pool_.rend()) {
    shrink_pool(counters().live_bytes + bytes);
    handle = allocate(bytes);
  } else {
    handle = newest->handle;
    pool_.erase(std::next(newest).base());
    pooled_bytes_ -= bytes;
  }
  taken_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, taken_bytes_ - uploads_.bytes());
  return handle;
}

void DeviceMemory::give_back(void* buffer, size_t bytes) noexcept {
  const std::scoped_lock lock(mutex());
  taken_bytes_ -= bytes;
  pool_.push_back({buffer, bytes});
  pooled_bytes_ += bytes;
  shrink_pool(counters().live_bytes - bytes);
}

void DeviceMemory::limit_cache(size_t bytes) {
  const std::scoped_lock lock(mutex());
  limit_ = bytes;
  shrink_pool(counters().live_bytes);
}

void DeviceMemory::empty_cache() {
  const std::scoped_lock lock(mutex());
  shrink_pool_to(0);
}

void DeviceMemory::shrink_pool(size_t live_bytes) noexcept {
  shrink_pool_to(std::min(2 * peak_bytes_, limit_ - std::min(limit_, live_bytes)));
}

void DeviceMemory::shrink_pool_to(size_t bytes) noexcept {
  size_t count = 0;
  for (; pooled_bytes_ > bytes || pool_.size() - count > kMostPooledBuffers; ++count) {
    release(pool_[count].handle, pool_[count].bytes);
    pooled_bytes_ -= pool_[count].bytes;
  }
  pool_.erase(pool_.begin(), pool_.begin() + static_cast<ptrdiff_t>(count));
}

bool DeviceMemory::free_something() {
  if (pool_.empty() && !uploads_.drop_one()) return false;
  shrink_pool_to(0);
  return true;
}

Tensor DeviceMemory::uploaded(const Tensor& view, const Handle<Memory>& self, bool contiguous) {
  const std::scoped_lock lock(mutex());
  return uploads_.find_or_upload(view, self, contiguous);
}

DeviceMemory::Placed DeviceMemory::place_constant(std::span<const std::byte> bytes,
                                                  const Handle<Memory>& self) {
  const size_t size = bytes.size();
  const std::optional<Constant> constant = prepare_constant(bytes);
  if (!constant) {
    auto copy = Handle<Storage>::make(self, size);
    copy->write(0, bytes.data(), size);
    return {copy};
  }
  // It may be read-only, so it never enters the pool.
  const size_t counted = constant->is_borrowed ? 0 : size;
  counters().count_allocation(counted);
  taken_bytes_ += size;
  std::shared_ptr<void> owner(constant->buffer, [this, self, size, counted](void* buffer) {
    const std::scoped_lock lock(mutex());
    release(buffer, size);
    taken_bytes_ -= size;
    counters().count_release(counted);
  });
  return {Handle<Storage>::make(self, size, constant->buffer, std::move(owner), false),
          constant->is_borrowed};
}

void DeviceMemory::forget(const MappedRegion& region) noexcept {
  const std::scoped_lock lock(mutex());
  uploads_.drop(region);
}

void DeviceMemory::drop_caches() noexcept {
  const std::scoped_lock lock(mutex());
  uploads_.clear();
  shrink_pool_to(0);
}

}  // namespace ferrule::detail
