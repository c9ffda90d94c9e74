#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "ferrule/error.hpp"
#include "support/refuse.hpp"

namespace ferrule::detail {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;
constexpr mode_t kPermissionBits = 0777;

/// Unlike fs::canonical, this follows a link whose target does not exist yet.
fs::path follow_links(fs::path path) {
  for (int count = 0; count < kMaxLinks; ++count) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / next;
  }
  refuse(path.string(), "cannot write it: its symbolic links form a loop");
}

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

}  // namespace

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(follow_links(path_)) {
  if (path_.empty()) refuse("write", "the file's path is empty");
  struct stat earlier{};
  const bool replaces = stat(path_.c_str(), &earlier) == 0;
  if (replaces && S_ISDIR(earlier.st_mode)) refuse(path_, "this is a folder, not a file");
  if (replaces && !S_ISREG(earlier.st_mode)) {
    refuse(path_, "this is not a regular file, so it cannot be replaced");
  }
  if (replaces && access(path_.c_str(), W_OK) != 0) refuse(path_, "this file is read-only");

  static std::atomic<uint64_t> next_number{0};
  const fs::path folder = folder_of(target_);
  const mode_t permissions = replaces ? earlier.st_mode & kPermissionBits : 0666;
  do {
    temporary_ = folder / fmt::format(".ferrule-{}-{}.tmp", getpid(), next_number++);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) {
    if (errno == ENOSPC || errno == EDQUOT) fail();
    const std::string reason = std::generic_category().message(errno);
    refuse(path_, "cannot create a file in the folder {}: {}", folder.string(), reason);
  }
  // Undoes the umask. A file system with no permissions refuses, which does no harm.
  if (replaces) fchmod(descriptor_, permissions);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void AtomicFile::commit() {
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0 ||
      rename(temporary_.c_str(), target_.c_str()) != 0) {
    fail();
  }
  temporary_.clear();
  // Makes the new name outlast a power cut, where the file system can. Either file is whole.
  const int folder = open(folder_of(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

void AtomicFile::fail() const {
  const std::string reason = std::generic_category().message(errno);
  throw Error(fmt::format("{}: cannot write it: {}; any earlier file is unchanged", path_, reason));
}

}  // namespace ferrule::detail
