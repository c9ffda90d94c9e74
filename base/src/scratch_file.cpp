#include "base/scratch_file.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/refuse.hpp"

namespace ferrule {
namespace {

std::string default_folder() {
  const char* chosen = std::getenv("TMPDIR");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

std::string failure(const std::string& folder, const char* action) {
  return fmt::format("{}: cannot {} a scratch file there: {}; choose another folder with --scratch",
                     folder, action, last_error());
}

}  // namespace

ScratchFile::ScratchFile(const std::string& folder)
    : folder_(folder.empty() ? default_folder() : folder), file_(File::unnamed(folder_)) {
  if (!file_.is_open()) throw InputError(failure(folder_, "create"));
}

void ScratchFile::write(uint64_t offset, std::span<const std::byte> bytes) const {
  if (!file_.write(offset, bytes)) throw Error(failure(folder_, "write"));
}

void ScratchFile::read(uint64_t offset, std::span<std::byte> bytes) const {
  if (!file_.read(offset, bytes)) throw Error(failure(folder_, "read"));
}

}  // namespace ferrule
