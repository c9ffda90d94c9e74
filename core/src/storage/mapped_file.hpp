#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <span>
#include <string>

#include "ferrule/context.hpp"

namespace ferrule::detail {

class MappedRegion;

/// A whole file, mapped read-only. Its pages cost memory only once they are read.
class MappedFile : public std::enable_shared_from_this<MappedFile> {
 public:
  /// Create it with std::make_shared: its tensors share ownership.
  explicit MappedFile(std::string path);
  /// The mapping that this file already has under this path, if it is unchanged, or a new one.
  static std::shared_ptr<MappedFile> shared(const std::string& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  const std::string& path() const { return path_; }
  std::span<const std::byte> bytes() const { return bytes_; }

  bool was_rewritten() const;

  /// A view of the file. Kernels need aligned elements, so a misaligned tensor is instead a
  /// placeholder for a copy.
  Tensor tensor(const Context& context, const Shape& shape, DType dtype, uint64_t byte_offset);

 private:
  std::shared_ptr<MappedRegion> region_for(std::span<std::byte> part);

  std::string path_;
  /// Set by shared(), and guarded by the lock of all mappings.
  std::weak_ptr<MappedFile> shared_;
  std::string real_path_;
  struct stat status_{};
  std::span<std::byte> bytes_;
  /// By start and size, so that a tensor that is asked for twice is uploaded once.
  std::map<std::pair<std::byte*, size_t>, std::weak_ptr<MappedRegion>> regions_;
};

}  // namespace ferrule::detail
