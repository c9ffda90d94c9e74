#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace vulkan {

/// The free ranges of a block. It gives the best fit, and joins neighbours.
class FreeList {
 public:
  explicit FreeList(uint64_t bytes) { insert(0, bytes); }

  std::optional<uint64_t> take(uint64_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit == by_size_.end()) return std::nullopt;
    const auto [size, offset] = *fit;
    erase(offset);
    if (size > bytes) insert(offset + bytes, size - bytes);
    return offset;
  }

  void give_back(uint64_t offset, uint64_t bytes) {
    if (by_offset_.contains(offset + bytes)) bytes += erase(offset + bytes);
    if (auto before = by_offset_.lower_bound(offset); before != by_offset_.begin()) {
      const auto [start, size] = *--before;
      if (start + size == offset) {
        offset = start;
        bytes += erase(start);
      }
    }
    insert(offset, bytes);
  }

  uint64_t free_bytes() const { return free_bytes_; }

 private:
  void insert(uint64_t offset, uint64_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
    free_bytes_ += bytes;
  }

  uint64_t erase(uint64_t offset) {
    const uint64_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    free_bytes_ -= bytes;
    return bytes;
  }

  std::map<uint64_t, uint64_t> by_offset_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;
  uint64_t free_bytes_ = 0;
};

}  // namespace vulkan
