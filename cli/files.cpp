#include "files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "ferrule/error.hpp"
#include "io/atomic_file.hpp"
#include "registry/text.hpp"

namespace ferrule::cli {

namespace fs = std::filesystem;

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_character_file(path, ignored) || fs::is_fifo(path, ignored);
}

void write_text(const std::string& path, const std::string& text) {
  if (is_stream(path)) {
    if (!(std::ofstream(path) << text << std::flush)) throw Error(path + ": cannot write it");
    return;
  }
  detail::AtomicFile file(path);
  file.write(text);
  file.commit();
}

void refuse_output(const std::string& flag, const std::string& path, const std::string& reason) {
  throw InputError(fmt::format("{}: cannot write {}: {}", flag, path, reason));
}

void check_writable(const std::string& flag, const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::status_known(status)) refuse_output(flag, path, error.message());
  if (fs::is_directory(status)) refuse_output(flag, path, "it is a folder; name a file in it");
  if (fs::exists(status)) {
    if (!fs::is_regular_file(status)) refuse_output(flag, path, "it is not a regular file");
    if (access(path.c_str(), W_OK) != 0) refuse_output(flag, path, "it is read-only");
  }

  if (!fs::exists(status) && fs::is_symlink(fs::symlink_status(path, error))) {
    return check_writable(flag, fs::path(path).parent_path() / fs::read_symlink(path));
  }

  // Permissions alone do not tell whether a folder takes new files.
  const fs::path folder = fs::weakly_canonical(fs::absolute(path)).parent_path();
  // The probe has no name where the file system allows, so that a kill cannot leave it behind.
  int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    std::string probe = folder / ".ferrule-XXXXXX";
    descriptor = mkstemp(probe.data());
    if (descriptor >= 0) unlink(probe.c_str());
  }
  if (descriptor < 0) {
    error.assign(errno, std::generic_category());
    refuse_output(flag, path, fmt::format("the folder {}: {}", folder.string(), error.message()));
  }
  close(descriptor);
}

std::string read_text(const std::string& flag, const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 4096> buffer{};
  while (file.read(buffer.data(), buffer.size()).gcount() > 0) {
    text.append(buffer.data(), file.gcount());
    if (text.size() > kMaxTextBytes) {
      throw InputError(fmt::format("{}: {} is longer than the limit of {} MiB", flag, path,
                                   kMaxTextBytes >> 20));
    }
  }
  if (!file.eof()) {
    throw InputError(
        fmt::format("{}: cannot read {}: {}", flag, path, std::generic_category().message(errno)));
  }
  registry::require_utf8(flag + ": " + path, text);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

}  // namespace ferrule::cli
