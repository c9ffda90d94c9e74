#include "storage/memory.hpp"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "ferrule/error.hpp"
#include "support/sanitizer.hpp"

namespace ferrule::detail {
namespace {

constexpr size_t kAlignment = FERRULE_WORKSPACE_ALIGNMENT;
constexpr size_t kHugePageBytes = size_t{4} << 20;
constexpr size_t kMaxCachedRegions = 1024;
constexpr size_t kMappedBytes = size_t{64} << 10;

[[noreturn]] void out_of_memory(size_t bytes) {
  throw Error(fmt::format("out of memory: cannot allocate {} bytes", bytes));
}

// aligned_alloc misses malloc's per-thread cache, so align by hand, and keep the distance to
// malloc's address in the byte before the buffer.
void* allocate_small(size_t bytes) {
  auto* start = static_cast<unsigned char*>(std::malloc(bytes + kAlignment));
  if (start == nullptr) out_of_memory(bytes);
  const size_t distance = kAlignment - reinterpret_cast<uintptr_t>(start) % kAlignment;
  start[distance - 1] = static_cast<unsigned char>(distance);
  return start + distance;
}

void release_small(void* buffer) {
  auto* aligned = static_cast<unsigned char*>(buffer);
  std::free(aligned - aligned[-1]);
}

void* allocate_exactly(size_t bytes) {
  void* buffer = nullptr;
  if (posix_memalign(&buffer, kAlignment, bytes) != 0) out_of_memory(bytes);
  return buffer;
}

size_t whole_pages(size_t bytes) { return (bytes + 4095) / 4096 * 4096; }

}  // namespace

void Memory::clear(void* buffer, size_t bytes) {
  if (!holds_bytes()) return;
  const std::vector<std::byte> zeros(std::min(bytes, size_t{1} << 20));
  for (size_t offset = 0; offset < bytes; offset += zeros.size()) {
    write(buffer, offset, zeros.data(), std::min(zeros.size(), bytes - offset));
  }
}

HostMemory::~HostMemory() { evict_down_to(0); }

void* HostMemory::allocate(size_t bytes) {
  if (kAddressSanitizer) return allocate_exactly(bytes);
  if (bytes < kMappedBytes) {
    if (is_limited()) {
      const std::scoped_lock lock(mutex_);
      idle_heap_bytes_ -= std::min(idle_heap_bytes_, bytes);
      evict_down_to(room_beside(bytes));
    }
    return allocate_small(bytes);
  }
  bytes = whole_pages(bytes);
  const std::scoped_lock lock(mutex_);
  const auto newest = std::find_if(cache_.rbegin(), cache_.rend(),
                                   [&](const Region& region) { return region.bytes == bytes; });
  if (newest == cache_.rend()) {
    const size_t room = room_beside(bytes);
    void* resized = cached_bytes_ > room ? resize_nearest(bytes) : nullptr;
    evict_down_to(room);
    return resized != nullptr ? resized : map(bytes);
  }
  void* start = newest->start;
  cache_.erase(std::next(newest).base());
  cached_bytes_ -= bytes;
  return start;
}

size_t HostMemory::room_beside(size_t bytes) {
  // Trimming walks the whole heap, so it waits for something worth returning.
  constexpr size_t kWorthTrimming = size_t{1} << 20;
  const size_t limit = cache_limit_;
  const size_t room = limit - std::min(limit, counters().live_bytes + bytes);
  if (idle_heap_bytes_ > std::max(room, kWorthTrimming)) {
    malloc_trim(0);
    idle_heap_bytes_ = 0;
  }
  return room - std::min(room, idle_heap_bytes_);
}

// A region that must go anyway keeps its pages, which a new one would fault in again.
void* HostMemory::resize_nearest(size_t bytes) {
  const auto nearest = std::ranges::min_element(cache_, {}, [&](const Region& region) {
    return std::max(region.bytes, bytes) - std::min(region.bytes, bytes);
  });
  void* start = mremap(nearest->start, nearest->bytes, bytes, MREMAP_MAYMOVE);
  if (start == MAP_FAILED) return nullptr;
  cached_bytes_ -= nearest->bytes;
  cache_.erase(nearest);
  return start;
}

void* HostMemory::map(size_t bytes) {
  cache_.reserve(kMaxCachedRegions + 1);  // so that release() cannot fail
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    if (cache_.empty()) out_of_memory(bytes);
    evict_down_to(0);
    return map(bytes);
  }
  if (bytes >= kHugePageBytes) madvise(start, bytes, MADV_HUGEPAGE);
  return start;
}

void HostMemory::release(void* buffer, size_t bytes) noexcept {
  if (kAddressSanitizer) {
    std::free(buffer);
    return;
  }
  if (bytes < kMappedBytes) {
    release_small(buffer);
    if (is_limited()) {
      const std::scoped_lock lock(mutex_);
      idle_heap_bytes_ += bytes;
    }
    return;
  }
  const std::scoped_lock lock(mutex_);
  cache_.push_back({buffer, whole_pages(bytes)});
  cached_bytes_ += cache_.back().bytes;
  evict_down_to(2 * counters().peak_bytes.load());
}

void HostMemory::limit_cache(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  cache_limit_ = bytes;
  idle_heap_bytes_ = 0;
  evict_down_to(room_beside(0));
}

void HostMemory::empty_cache() {
  const std::scoped_lock lock(mutex_);
  evict_down_to(0);
}

void HostMemory::evict_down_to(size_t bytes) noexcept {
  while (cached_bytes_ > bytes || cache_.size() > kMaxCachedRegions) {
    munmap(cache_.front().start, cache_.front().bytes);
    cached_bytes_ -= cache_.front().bytes;
    cache_.erase(cache_.begin());
  }
}

void HostMemory::write(void* buffer, size_t offset, const void* source, size_t bytes) {
  std::memmove(static_cast<std::byte*>(buffer) + offset, source, bytes);
}

void HostMemory::read(void* buffer, size_t offset, void* destination, size_t bytes) {
  std::memmove(destination, static_cast<const std::byte*>(buffer) + offset, bytes);
}

void HostMemory::clear(void* buffer, size_t bytes) { std::memset(buffer, 0, bytes); }

}  // namespace ferrule::detail
