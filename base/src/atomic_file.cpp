#include "base/atomic_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "base/file.hpp"
#include "base/refuse.hpp"
#include "base/text_file.hpp"

namespace ferrule {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;
constexpr mode_t kPermissionBits = 0777;

fs::path folder_of(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

bool still_has_name(int descriptor, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(descriptor, &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/// A writer locks its temporary file, so one with no lock was left by a writer that was killed.
void remove_if_abandoned(const std::string& path) {
  const File file(open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file.is_open() || flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0) return;
  if (still_has_name(file.descriptor(), path)) unlink(path.c_str());
}

/// Like open(), with EEXIST if the name is another writer's.
int create_locked(const std::string& path, mode_t permissions) {
  remove_if_abandoned(path);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  if (descriptor < 0) return descriptor;
  // Until it is locked, another writer may take it for abandoned.
  const bool contested = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (!contested && still_has_name(descriptor, path)) return descriptor;
  close(descriptor);
  errno = EEXIST;
  return -1;
}

}  // namespace

std::string follow_links(const std::string& start) {
  fs::path path = start;
  for (int count = 0; count < kMaxLinks; ++count) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / next;
  }
  refuse("{}: cannot write it: its symbolic links form a loop", start);
}

std::string unused_name(const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; is_present(name); ++number) {
    name = fmt::format("{}.{}", wanted, number);
  }
  return name;
}

std::string set_aside(const std::string& path) {
  std::string aside = unused_name(path + ".old");
  std::error_code error;
  fs::rename(path, aside, error);
  if (error) refuse("{}: cannot move it aside: {}", path, error.message());
  return aside;
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(follow_links(path_)) {
  if (path_.empty()) refuse("write: the file's path is empty");
  struct stat earlier{};
  const bool replaces = stat(path_.c_str(), &earlier) == 0;
  if (replaces && S_ISDIR(earlier.st_mode)) refuse("{}: this is a folder, not a file", path_);
  if (replaces && !S_ISREG(earlier.st_mode)) {
    refuse("{}: this is not a regular file, so it cannot be replaced", path_);
  }
  if (replaces && access(path_.c_str(), W_OK) != 0) refuse("{}: this file is read-only", path_);

  // The name follows from the target's, so that the next writer meets what a killed one left.
  const size_t key = fs::hash_value(fs::path(target_).filename());
  uint64_t attempt = 0;
  const fs::path folder = folder_of(target_);
  const mode_t permissions = replaces ? earlier.st_mode & kPermissionBits : 0666;
  do {
    temporary_ = folder / fmt::format(".ferrule-{:x}-{}.tmp", key, attempt++);
    descriptor_ = create_locked(temporary_, permissions);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) {
    if (errno == ENOSPC || errno == EDQUOT) fail();
    const std::string reason = last_error();
    refuse("{}: cannot create a file in the folder {}: {}", path_, folder.string(), reason);
  }
  // Undoes the umask. A file system with no permissions refuses, which does no harm.
  if (replaces) fchmod(descriptor_, permissions);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
  if (descriptor_ >= 0) close(descriptor_);
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void AtomicFile::commit() {
  // Closing gives up the lock, so it comes last. fsync has by then reported any failed write.
  if (fsync(descriptor_) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
  close(std::exchange(descriptor_, -1));
  // Makes the new name outlast a power cut, where the file system can. Either file is whole.
  const File folder(open(folder_of(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.is_open()) fsync(folder.descriptor());
}

void AtomicFile::fail() const {
  const std::string reason = last_error();
  throw Error(fmt::format("{}: cannot write it: {}; any earlier file is unchanged", path_, reason));
}

}  // namespace ferrule
