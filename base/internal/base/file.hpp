#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace ferrule {

/// Owns a file descriptor, or the -1 of a failed open(). Each failure is left in errno.
class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  /// A new file in a folder. With no name, it cannot be left behind however the process ends.
  static File unnamed(const std::string& folder);

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  /// Each transfers all of the bytes or fails, with ENODATA if the file ends early.
  bool read(uint64_t offset, std::span<std::byte> bytes) const;
  bool write(uint64_t offset, std::span<const std::byte> bytes) const;

 private:
  int descriptor_;
};

}  // namespace ferrule
