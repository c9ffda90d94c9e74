#pragma once

#include "base/file.hpp"

namespace ferrule {

/// A file with no name, which the system removes however the process ends. It is read and written
/// rather than mapped, since mapped pages would count as resident memory.
class ScratchFile {
 public:
  /// An empty folder means $TMPDIR, or else /var/tmp, which unlike /tmp is rarely held in memory.
  explicit ScratchFile(const std::string& folder);

  void write(uint64_t offset, std::span<const std::byte> bytes) const;
  void read(uint64_t offset, std::span<std::byte> bytes) const;

 private:
  std::string folder_;
  File file_;
};

}  // namespace ferrule
