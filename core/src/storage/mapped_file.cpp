#include "storage/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.hpp"
#include "base/refuse.hpp"
#include "tensor/state.hpp"

namespace ferrule::detail {

MappedFile::MappedFile(std::string path) : path_(std::move(path)) {
  // O_NONBLOCK: opening a named pipe must not hang.
  const File file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file.is_open() || fstat(file.descriptor(), &status) != 0) {
    refuse("{}: cannot open it: {}", path_, last_error());
  }
  if (S_ISDIR(status.st_mode)) refuse("{}: this is a folder, not a file", path_);
  if (!S_ISREG(status.st_mode))
    refuse("{}: this is not a regular file, so it cannot be mapped", path_);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return;
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start == MAP_FAILED) {
    throw Error(fmt::format("{}: cannot map its {} bytes: {}", path_, size, last_error()));
  }
  bytes_ = {static_cast<std::byte*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

Tensor MappedFile::tensor(const Context& context, const Shape& shape, DType dtype,
                          uint64_t byte_offset) {
  const size_t size = byte_size(shape, dtype);
  if (byte_offset > bytes_.size() || size > bytes_.size() - byte_offset) {
    refuse("{}: {}{} needs {} bytes at offset {}, but the file has only {}", path_, dtype, shape,
           size, byte_offset, bytes_.size());
  }
  const std::span<std::byte> region = bytes_.subspan(byte_offset, size);
  if (byte_offset % alignment(dtype) == 0) {
    return borrowed(context, {shape, dtype}, region.data(), shared_from_this(), true);
  }
  return deferred(context, {shape, dtype}, [=, file = shared_from_this()] {
    return context.from_data(shape, dtype, region);
  });
}

}  // namespace ferrule::detail
