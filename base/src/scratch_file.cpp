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

}  // namespace

std::string ScratchFile::failure(const char* action) const {
  return fmt::format("{}: cannot {} a scratch file there: {}; choose another folder with {}",
                     folder_, action, last_error(), setting_);
}

ScratchFile::ScratchFile(const std::string& folder, const char* setting)
    : folder_(folder.empty() ? default_folder() : folder),
      setting_(setting),
      file_(File::unnamed(folder_)) {
  if (!file_.is_open()) throw InputError(failure("create"));
}

void ScratchFile::write(uint64_t offset, std::span<const std::byte> bytes) const {
  if (!file_.write(offset, bytes)) throw Error(failure("write"));
}

void ScratchFile::read(uint64_t offset, std::span<std::byte> bytes) const {
  if (!file_.read(offset, bytes)) throw Error(failure("read"));
}

}  // namespace ferrule
