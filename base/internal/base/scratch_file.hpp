#pragma once

#include "base/file.hpp"

namespace ferrule {

/// A file with no name, which the system removes however the process ends. It is read and written
/// rather than mapped, since mapped pages would count as resident memory.
class ScratchFile {
 public:
  /// An empty folder means $TMPDIR, or else /var/tmp, which unlike /tmp is rarely held in memory.
  /// `setting` is how the user chooses another, for messages.
  explicit ScratchFile(const std::string& folder, const char* setting = "--scratch");

  int descriptor() const { return file_.descriptor(); }
  void write(uint64_t offset, std::span<const std::byte> bytes) const;
  void read(uint64_t offset, std::span<std::byte> bytes) const;

 private:
  std::string failure(const char* action) const;

  std::string folder_;
  const char* setting_;
  File file_;
};

}  // namespace ferrule
