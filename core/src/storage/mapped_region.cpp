#include "storage/mapped_region.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace ferrule::detail {

MappedRegion::~MappedRegion() {
  for (const Handle<Memory>& memory : holders_) memory->forget(*this);
}

void MappedRegion::add_holder(const Handle<Memory>& memory) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::find(holders_, memory) == holders_.end()) holders_.push_back(memory);
}

void MappedRegion::release_pages(std::span<std::byte> part) {
  const size_t lead = reinterpret_cast<uintptr_t>(part.data()) % sysconf(_SC_PAGESIZE);
  madvise(part.data() - lead, lead + part.size(), MADV_DONTNEED);
}

}  // namespace ferrule::detail
