#pragma once

#include <span>

#include "storage/memory.hpp"

namespace ferrule::detail {

/// One tensor's bytes in a mapped file. They never change, so a device may keep a copy of them for
/// as long as some storage views them.
class MappedRegion {
 public:
  explicit MappedRegion(std::span<std::byte> bytes) : bytes_(bytes) {}
  ~MappedRegion();
  MappedRegion(const MappedRegion&) = delete;
  MappedRegion& operator=(const MappedRegion&) = delete;

  std::span<std::byte> bytes() const { return bytes_; }
  /// This memory is told when the region ends.
  void add_holder(const Handle<Memory>& memory);
  /// Takes the pages of a part out of the process. Reading them again fetches them from the file.
  static void release_pages(std::span<std::byte> part);

 private:
  std::span<std::byte> bytes_;
  std::mutex mutex_;
  std::vector<Handle<Memory>> holders_;
};

}  // namespace ferrule::detail
