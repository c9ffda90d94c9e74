#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "dispatch/fork_guard.hpp"
#include "ferrule/detail/handle.hpp"
#include "ferrule/plugin.h"

namespace ferrule::detail {

class MappedRegion;

/// One context's tensor storage, over all its kinds of memory.
struct MemoryCounters {
  std::atomic<size_t> live_bytes{0};
  std::atomic<size_t> peak_bytes{0};
  std::atomic<uint64_t> allocations{0};
  std::atomic<uint64_t> materialized_placeholders{0};

  void count_allocation(size_t bytes) {
    allocations.fetch_add(1, std::memory_order_relaxed);
    const size_t live = live_bytes.fetch_add(bytes, std::memory_order_relaxed) + bytes;
    size_t peak = peak_bytes.load(std::memory_order_relaxed);
    while (live > peak && !peak_bytes.compare_exchange_weak(peak, live)) {
    }
  }
  void count_release(size_t bytes) { live_bytes.fetch_sub(bytes, std::memory_order_relaxed); }
};

/// A place for buffers: the host, or a backend's memory extension. Thread-safe.
class Memory : public Counted {
 public:
  Memory(uint32_t kind, std::shared_ptr<MemoryCounters> counters)
      : kind_(kind), counters_(std::move(counters)) {}

  uint32_t kind() const { return kind_; }
  bool is_host() const { return kind_ == FERRULE_MEMORY_HOST; }
  bool is_device() const { return kind_ == FERRULE_MEMORY_DEVICE; }
  bool holds_bytes() const { return kind_ != FERRULE_MEMORY_NONE; }
  /// Whether a backend that works in this memory can use the other's buffers as they are.
  bool reaches(const Memory& other) const {
    return this == &other || !holds_bytes() || (is_host() && other.is_host());
  }
  MemoryCounters& counters() const { return *counters_; }

  /// `bytes` is not 0.
  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* buffer, size_t bytes) noexcept = 0;
  virtual void write(void* buffer, size_t offset, const void* source, size_t bytes) = 0;
  virtual void read(void* buffer, size_t offset, void* destination, size_t bytes) = 0;
  virtual void clear(void* buffer, size_t bytes);

  /// For a tensor's storage. On a device these two use a pool, and the two above never do.
  virtual void* take(size_t bytes) { return allocate(bytes); }
  virtual void give_back(void* buffer, size_t bytes) noexcept { release(buffer, bytes); }
  /// As Context::limit_buffer_cache and empty_buffer_cache.
  virtual void limit_cache(size_t /*bytes*/) {}
  virtual void empty_cache() {}
  /// Drops any copy of a region that is ending.
  virtual void forget(const MappedRegion& /*region*/) noexcept {}

 private:
  uint32_t kind_;
  std::shared_ptr<MemoryCounters> counters_;
};

/// Buffers aligned to a cache line. Large ones are mapped, so that freeing one really shrinks the
/// process, and are kept for reuse, since a training step would otherwise fault in every page anew.
class HostMemory final : public Memory {
 public:
  explicit HostMemory(std::shared_ptr<MemoryCounters> counters)
      : Memory(FERRULE_MEMORY_HOST, std::move(counters)) {}
  ~HostMemory() override;

  void* allocate(size_t bytes) override;
  void release(void* buffer, size_t bytes) noexcept override;
  void write(void* buffer, size_t offset, const void* source, size_t bytes) override;
  void read(void* buffer, size_t offset, void* destination, size_t bytes) override;
  void clear(void* buffer, size_t bytes) override;

  void limit_cache(size_t bytes) override;
  void empty_cache() override;

 private:
  struct Region {
    void* start;
    size_t bytes;
  };
  bool is_limited() const { return cache_limit_.load(std::memory_order_relaxed) != SIZE_MAX; }
  /// What the cache may hold once `bytes` more are live.
  size_t room_beside(size_t bytes);
  void* map(size_t bytes);
  /// Takes the cached region that is nearest in size. Null if it cannot be resized.
  void* resize_nearest(size_t bytes);
  void evict_down_to(size_t bytes) noexcept;

  std::mutex mutex_;
  std::vector<Region> cache_;  // oldest first
  size_t cached_bytes_ = 0;
  std::atomic<size_t> cache_limit_ = SIZE_MAX;
  /// Freed small buffers, which malloc keeps. Counted only under a limit.
  size_t idle_heap_bytes_ = 0;
  ForkGuard fork_guard_{ForkGuard::Rank::memory,
                        {.lock = [this] { mutex_.lock(); }, .unlock = [this] { mutex_.unlock(); }}};
};

}  // namespace ferrule::detail
