#include "base/output_lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/atomic_file.hpp"
#include "base/refuse.hpp"

namespace ferrule {

OutputLock::OutputLock(const std::string& path)
    : OutputLock(path, std::filesystem::absolute(follow_links(path))) {}

// The file itself is replaced by renaming, so the lock is on a byte of its folder that stands for
// its name. A folder takes only shared locks, so each run takes one and then looks for others.
OutputLock::OutputLock(const std::string& path, const std::filesystem::path& file)
    : folder_(open(file.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  const auto byte = static_cast<off_t>(hash_value(file.filename()) >> 34);
  const auto request = [&](int command, short type) {
    struct flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    // A file system without locks is no reason not to train.
    return fcntl(folder_.descriptor(), command, &lock) == 0 ? lock.l_type : short{F_UNLCK};
  };
  // Two that start together see each other, so both step back for a random moment.
  for (int attempt = 0; attempt < 5; ++attempt) {
    request(F_OFD_SETLK, F_RDLCK);
    if (request(F_OFD_GETLK, F_WRLCK) == F_UNLCK) return;
    request(F_OFD_SETLK, F_UNLCK);
    usleep(std::random_device()() % 10'000);
  }
  refuse("cannot write {}: another run is writing it; wait for that, or choose another name", path);
}

// Closing the folder would not do, while a process that was forked meanwhile has it open.
OutputLock::~OutputLock() {
  struct flock all{.l_type = F_UNLCK, .l_whence = SEEK_SET};
  fcntl(folder_.descriptor(), F_OFD_SETLK, &all);
}

}  // namespace ferrule
