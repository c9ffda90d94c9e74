#include "data/scratch_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "ferrule/error.hpp"

namespace ferrule::tinyfoa {
namespace {

std::string default_folder() {
  const char* chosen = std::getenv("TMPDIR");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

std::string failure(const std::string& folder, const char* action) {
  return fmt::format("{}: cannot {} a scratch file there: {}; choose another folder with --scratch",
                     folder, action, std::generic_category().message(errno));
}

template <class Byte, class Transfer>
bool transfer_all(int descriptor, uint64_t offset, std::span<Byte> bytes, Transfer transfer) {
  while (!bytes.empty()) {
    errno = EIO;  // stands for an early end of the file
    const ssize_t done =
        transfer(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done <= 0 && errno != EINTR) return false;
    if (done <= 0) continue;
    bytes = bytes.subspan(done);
    offset += done;
  }
  return true;
}

}  // namespace

ScratchFile::ScratchFile(const std::string& folder)
    : folder_(folder.empty() ? default_folder() : folder) {
  descriptor_ = open(folder_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor_ >= 0) return;
  // Some file systems cannot make a file without a name.
  std::string path = folder_ + "/ferrule-scratch-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) throw InputError(failure(folder_, "create"));
  unlink(path.c_str());
}

ScratchFile::~ScratchFile() { close(descriptor_); }

void ScratchFile::write(uint64_t offset, std::span<const std::byte> bytes) const {
  if (!transfer_all(descriptor_, offset, bytes, pwrite)) throw Error(failure(folder_, "write"));
}

void ScratchFile::read(uint64_t offset, std::span<std::byte> bytes) const {
  if (!transfer_all(descriptor_, offset, bytes, pread)) throw Error(failure(folder_, "read"));
}

}  // namespace ferrule::tinyfoa
