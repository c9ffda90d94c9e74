#pragma once

#include <zlib.h>

#include <functional>
#include <memory>

#include "base/file.hpp"

namespace ferrule::data {

/// Fills the span with the bytes from an offset on, and keeps what it reads from open.
using ByteSource = std::function<void(uint64_t offset, std::span<std::byte> bytes)>;

/// How much a reader holds at once.
inline constexpr size_t kPieceBytes = size_t{64} << 10;

/// A file that is read and never mapped, since mapped pages would count as resident memory.
class InputFile {
 public:
  explicit InputFile(std::string path);

  uint64_t size() const { return size_; }
  void read(uint64_t offset, std::span<std::byte> bytes) const;
  /// The first `count` bytes, or all if there are fewer.
  std::string head(size_t count) const;

 private:
  std::string path_;
  File file_;
  uint64_t size_ = 0;
};

/// Reads a file from its start, and unpacks it if it is gzipped.
class GzipReader {
 public:
  explicit GzipReader(std::string path);

  bool is_plain() const { return gzdirect(file_.get()) != 0; }
  /// Falls short only at the end of the file.
  size_t read(std::span<std::byte> bytes);

 private:
  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

ByteSource file_source(const std::string& path);

}  // namespace ferrule::data
