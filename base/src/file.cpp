#include "base/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace ferrule {

template <class Byte, class Transfer>
static bool transfer_all(int descriptor, uint64_t offset, std::span<Byte> bytes,
                         Transfer transfer) {
  while (!bytes.empty()) {
    errno = ENODATA;
    const ssize_t done = transfer(descriptor, bytes.data(), bytes.size(), offset);
    if (done <= 0 && errno != EINTR) return false;
    if (done <= 0) continue;
    bytes = bytes.subspan(done);
    offset += done;
  }
  return true;
}

File::~File() {
  if (is_open()) close(descriptor_);
}

File File::unnamed(const std::string& folder) {
  int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor >= 0) return File(descriptor);
  // Some file systems cannot make a file without a name.
  std::string path = folder + "/.ferrule-XXXXXX";
  descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(path.c_str());
  return File(descriptor);
}

bool File::read(uint64_t offset, std::span<std::byte> bytes) const {
  return transfer_all(descriptor_, offset, bytes, pread);
}

bool File::write(uint64_t offset, std::span<const std::byte> bytes) const {
  return transfer_all(descriptor_, offset, bytes, pwrite);
}

}  // namespace ferrule
