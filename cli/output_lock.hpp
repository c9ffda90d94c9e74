#pragma once

#include <string>

#include "base/file.hpp"

namespace ferrule::cli {

/// Claims a path for this process, however it is spelled, whether or not the file exists. The claim
/// ends with the object or the process, and leaves nothing on the disk.
class OutputLock {
 public:
  /// A path that another process has claimed is an InputError that starts with the flag.
  OutputLock(const std::string& flag, const std::string& path);

 private:
  File folder_;
};

}  // namespace ferrule::cli
