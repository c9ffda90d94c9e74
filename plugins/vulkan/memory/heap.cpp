#include "memory/heap.hpp"

#include <unistd.h>

#include <algorithm>

namespace vulkan {
namespace {

constexpr uint64_t kLargestSharedBlock = 64 << 20;
/// A smaller constant is not worth one of the driver's allocations.
constexpr uint64_t kSmallestImport = 64 << 10;
constexpr uint64_t kLargestDtypeAlignment = 8;

}  // namespace

Heap::Heap(const Device& device, Queue& queue, uint64_t cap)
    : device_(device),
      queue_(queue),
      capped_(cap < device.adapter.describe().total_bytes),
      limit_(std::min(cap, device.adapter.describe().total_bytes) / kAlignment * kAlignment),
      largest_(std::min(limit_, device.adapter.largest_allocation / kAlignment * kAlignment)),
      shared_block_bytes_(std::min(kLargestSharedBlock, round_up(limit_ / 32, kAlignment))) {}

Buffer* Heap::allocate(uint64_t bytes) {
  queue_.check_alive();
  if (bytes > limit_ - used_) {
    exhausted(bytes, capped_ ? "option 'memory' allows " + size_text(limit_)
                             : "it has " + size_text(limit_));
  }
  if (bytes > largest_) exhausted(bytes, "one buffer can have " + size_text(largest_));
  const uint64_t size = round_up(bytes, kAlignment);
  for (Arena& arena : arenas_) {
    if (!arena.shared && arena.block.size() != size) continue;
    if (Buffer* buffer = take(arena, size)) return buffer;
  }
  return take(grow(size), size);
}

Buffer* Heap::take(Arena& arena, uint64_t bytes) {
  const auto offset = arena.free.take(bytes);
  if (!offset) return nullptr;
  used_ += bytes;
  return new Buffer{&arena.block, *offset, bytes, arena.last_use};
}

Heap::Arena& Heap::grow(uint64_t bytes) {
  trim();
  // Blocks that only await the device must not carry the total past the limit.
  if (used_ + unused_bytes() + bytes > limit_) reclaim();
  try {
    const bool shared = bytes <= shared_block_bytes_ / 4;
    return arenas_.emplace_back(shared, device_, Use::tensors,
                                shared ? shared_block_bytes_ : bytes);
  } catch (const Failure& failure) {
    if (failure.status != FERRULE_OUT_OF_MEMORY) throw;
  }
  reclaim();
  try {
    return arenas_.emplace_back(false, device_, Use::tensors, bytes);
  } catch (const Failure& failure) {
    if (failure.status != FERRULE_OUT_OF_MEMORY) throw;
    exhausted(bytes, "the driver has no more; other programs may hold the rest");
  }
}

Buffer* Heap::import(std::span<const std::byte> source) {
  const Adapter& adapter = device_.adapter;
  const auto page = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  const auto start = reinterpret_cast<uintptr_t>(source.data());
  const std::span pages(source.data() - start % page, round_up(start % page + source.size(), page));
  const uint64_t size = round_up(source.size(), kAlignment);
  if (!device_.unified || adapter.import_alignment == 0 || adapter.import_alignment > page ||
      start % kLargestDtypeAlignment != 0 || size < kSmallestImport || size > limit_ - used_ ||
      pages.size() > adapter.largest_allocation ||
      arenas_.size() >= adapter.properties.limits.maxMemoryAllocationCount / 2) {
    return nullptr;
  }
  try {
    Arena& arena = arenas_.emplace_back(false, device_, pages);
    arena.free.take(pages.size());
    used_ += size;
    return new Buffer{
        .block = &arena.block, .offset = start % page, .size = size, .imported = true};
  } catch (const Failure& failure) {
    // Some drivers take no pages of a file.
    device_.log(FERRULE_LOG_DEBUG, std::string("copying a constant: ") + failure.what());
    return nullptr;
  }
}

void Heap::release(Buffer* buffer) {
  const std::unique_ptr<Buffer> owned(buffer);
  const auto arena = std::ranges::find(arenas_, buffer->block,
                                       [](const Arena& candidate) { return &candidate.block; });
  used_ -= buffer->size;
  if (buffer->imported) {
    // The pages go back to the host even if the device is lost.
    guarded(nullptr, [&] { queue_.wait_for(buffer->last_use); });
    arenas_.erase(arena);
    return;
  }
  arena->free.give_back(buffer->offset, buffer->size);
  arena->last_use = std::max(arena->last_use, buffer->last_use);
  if (arena->empty()) trim();
}

void Heap::free_empty_blocks(bool keep_spare) {
  arenas_.remove_if([&](const Arena& arena) {
    if (!arena.empty() || (arena.shared && std::exchange(keep_spare, false))) return false;
    return queue_.is_done(arena.last_use);
  });
}

void Heap::reclaim() {
  for (const Arena& arena : arenas_) {
    if (arena.empty()) queue_.wait_for(arena.last_use);
  }
  free_empty_blocks(false);
}

uint64_t Heap::unused_bytes() const {
  uint64_t bytes = 0;
  for (const Arena& arena : arenas_) bytes += arena.free.free_bytes();
  return bytes;
}

FerruleDevice Heap::describe() const {
  FerruleDevice device = device_.adapter.describe();
  device.total_bytes = limit_;
  device.free_bytes = std::min(limit_ - used_, device.free_bytes + unused_bytes());
  device.largest_allocation = largest_;
  return device;
}

void Heap::exhausted(uint64_t bytes, const std::string& reason) const {
  throw Failure(FERRULE_OUT_OF_MEMORY,
                std::string(device_.adapter.properties.deviceName) + " has no memory for " +
                    size_text(bytes) + " more: " + size_text(used_) + " is in use, and " + reason);
}

}  // namespace vulkan
