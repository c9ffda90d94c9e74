#pragma once

#include <filesystem>
#include <string>

#include "base/file.hpp"

namespace ferrule {

/// Claims a path for one run, however it is spelled, whether or not the file exists. The claim
/// ends with the object or the process, and leaves nothing on the disk.
class OutputLock {
 public:
  /// A path that another run has claimed is an InputError.
  explicit OutputLock(const std::string& path);
  ~OutputLock();

 private:
  OutputLock(const std::string& path, const std::filesystem::path& file);

  File folder_;
};

}  // namespace ferrule
