// The tensors' memory. Drivers allow few allocations and make them slowly, so small buffers share
// blocks. A released range is reused at once, since the queue orders its old and new uses.
#pragma once

#include <list>
#include <memory>

#include "memory/block.hpp"
#include "memory/free_list.hpp"
#include "queue/queue.hpp"

namespace vulkan {

class Heap {
 public:
  Heap(const Device& device, Queue& queue, uint64_t cap);

  Buffer* allocate(uint64_t bytes);
  /// A buffer that is the host's memory itself, or null where that cannot be or would not pay.
  Buffer* import(std::span<const std::byte> source);
  void release(Buffer* buffer);

  /// Frees the blocks that are empty and idle, but for one to spare.
  void trim() { free_empty_blocks(true); }
  FerruleDevice describe() const;

 private:
  struct Arena {
    template <typename... Arguments>
    explicit Arena(bool for_many, const Arguments&... arguments)
        : block(arguments...), free(block.size()), shared(for_many) {}
    bool empty() const { return free.free_bytes() == block.size(); }

    Block block;
    FreeList free;
    bool shared;
    uint64_t last_use = 0;  // of its released buffers
  };

  Buffer* take(Arena& arena, uint64_t bytes);
  Arena& grow(uint64_t bytes);
  void free_empty_blocks(bool keep_spare);
  /// Waits until the empty blocks are idle, and frees them all.
  void reclaim();
  uint64_t unused_bytes() const;
  [[noreturn]] void exhausted(uint64_t bytes, const std::string& reason) const;

  const Device& device_;
  Queue& queue_;
  const bool capped_;
  const uint64_t limit_;
  const uint64_t largest_;
  const uint64_t shared_block_bytes_;
  uint64_t used_ = 0;  // by live buffers, imported ones too
  std::list<Arena> arenas_;
};

}  // namespace vulkan
