#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "memory/block.hpp"

namespace vulkan {

/// A command's use of the bytes [begin, end) of a block.
struct Access {
  Access(Buffer& owner, uint64_t offset, uint64_t bytes, bool is_write)
      : buffer(&owner),
        block(owner.block),
        begin(owner.offset + offset),
        end(begin + bytes),
        writes(is_write) {}

  bool conflicts_with(const Access& other) const {
    return block == other.block && (writes || other.writes) && begin < other.end &&
           other.begin < end;
  }

  Buffer* buffer;  // may be released once the command is recorded
  const Block* block;
  uint64_t begin;
  uint64_t end;
  bool writes;
};

/// The accesses since the last barrier. Commands that do not conflict may overlap on the device.
class Hazards {
 public:
  bool need_barrier(std::span<const Access> next) const {
    // Past this many, the search would cost more than a barrier.
    if (accesses_.size() > 256) return true;
    return std::ranges::any_of(accesses_, [&](const Access& earlier) {
      return std::ranges::any_of(next,
                                 [&](const Access& it) { return it.conflicts_with(earlier); });
    });
  }

  void add(std::span<const Access> next) {
    accesses_.insert(accesses_.end(), next.begin(), next.end());
  }

  void clear() { accesses_.clear(); }

 private:
  std::vector<Access> accesses_;
};

}  // namespace vulkan
