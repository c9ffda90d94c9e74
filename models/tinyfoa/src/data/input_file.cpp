#include "data/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include "ferrule/error.hpp"

namespace ferrule::tinyfoa {

// O_NONBLOCK keeps a pipe from waiting for a writer before it is refused.
InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw InputError(path_ + ": " + std::generic_category().message(errno));
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw InputError(path_ + ": it is not a regular file");
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done == 0) throw Error(path_ + ": it has become shorter since it was opened");
    if (done < 0 && errno == EINTR) continue;
    if (done < 0)
      throw Error(path_ + ": cannot read it: " + std::generic_category().message(errno));
    bytes = bytes.subspan(done);
    offset += done;
  }
}

std::string InputFile::head(size_t count) const {
  std::string bytes(std::min<uint64_t>(count, size_), '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

ByteSource file_source(const std::string& path) {
  return [file = std::make_shared<InputFile>(path)](uint64_t offset, std::span<std::byte> bytes) {
    file->read(offset, bytes);
  };
}

}  // namespace ferrule::tinyfoa
