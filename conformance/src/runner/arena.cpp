#include "runner/arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/file.hpp"
#include "base/refuse.hpp"

namespace ferrule::conformance::runner {

/// Wide enough to catch an access that is a whole row astray, and a multiple of any page size.
constexpr size_t kGuardBytes = size_t{1} << 20;

std::byte* Arena::place(std::span<const std::byte> bytes, bool at_end, bool writable) {
  if (base_ == nullptr || bytes.size() > capacity_) grow(bytes.size());
  const size_t offset = at_end ? capacity_ - bytes.size() : 0;
  if (!bytes.empty()) std::memcpy(pages(true) + offset, bytes.data(), bytes.size());
  return pages(writable) + offset;
}

size_t Arena::reserved_bytes() const { return 3 * kGuardBytes + 2 * capacity_; }

std::byte* Arena::pages(bool writable) const {
  return base_ + kGuardBytes + (writable ? 0 : capacity_ + kGuardBytes);
}

void Arena::grow(size_t bytes) {
  unmap();
  capacity_ = std::bit_ceil(std::max(bytes, kGuardBytes));
  void* reserved = mmap(nullptr, reserved_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved != MAP_FAILED) base_ = static_cast<std::byte*>(reserved);
  const File file(memfd_create("ferrule-operand", MFD_CLOEXEC));
  const auto map = [&](bool writable) {
    return mmap(pages(writable), capacity_, writable ? PROT_READ | PROT_WRITE : PROT_READ,
                MAP_SHARED | MAP_FIXED, file.descriptor(), 0) != MAP_FAILED;
  };
  const bool has_room =
      base_ != nullptr && file.is_open() && ftruncate(file.descriptor(), capacity_) == 0;
  if (has_room && map(true) && map(false)) return;
  const std::string cause = last_error();
  unmap();
  throw NoRoom(fmt::format("conformance cannot map {} bytes for its guard pages: {}",
                           reserved_bytes(), cause));
}

void Arena::unmap() {
  if (base_ != nullptr) munmap(base_, reserved_bytes());
  base_ = nullptr;
}

}  // namespace ferrule::conformance::runner
