#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

namespace ferrule::conformance::runner {

/// The suite's own lack of memory. It is no ferrule::Error, since those count against the backend.
class NoRoom : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Pages between two guards that trap, for one operand at a time. They are mapped twice, once
/// writable and once read-only, so that placing an operand needs no system call.
class Arena {
 public:
  Arena() = default;
  ~Arena() { unmap(); }
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// Copies bytes hard against one of the guards, and returns where a kernel sees them.
  std::byte* place(std::span<const std::byte> bytes, bool at_end, bool writable);
  /// All addresses of both mappings and their guards.
  uintptr_t begin() const { return reinterpret_cast<uintptr_t>(base_); }
  uintptr_t end() const { return begin() + reserved_bytes(); }

 private:
  size_t reserved_bytes() const;
  std::byte* pages(bool writable) const;
  void grow(size_t bytes);
  void unmap();

  std::byte* base_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace ferrule::conformance::runner
