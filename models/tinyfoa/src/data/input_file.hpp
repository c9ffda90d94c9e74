#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace ferrule::tinyfoa {

/// Fills the span with the bytes from an offset on, and keeps what it reads from open.
using ByteSource = std::function<void(uint64_t offset, std::span<std::byte> bytes)>;

/// How much a reader holds at once.
inline constexpr size_t kPieceBytes = size_t{64} << 10;

/// A file that is read and never mapped, since mapped pages would count as resident memory.
class InputFile {
 public:
  explicit InputFile(std::string path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  uint64_t size() const { return size_; }
  void read(uint64_t offset, std::span<std::byte> bytes) const;
  /// The first `count` bytes, or all if there are fewer.
  std::string head(size_t count) const;

 private:
  std::string path_;
  int descriptor_;
  uint64_t size_ = 0;
};

ByteSource file_source(const std::string& path);

}  // namespace ferrule::tinyfoa
