#include "files.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/atomic_file.hpp"
#include "base/file.hpp"
#include "base/refuse.hpp"
#include "base/text.hpp"
#include "standard_streams.hpp"

namespace ferrule::cli {

namespace fs = std::filesystem;

bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_character_file(path, ignored) || fs::is_fifo(path, ignored) ||
         standard_stream_at(path) != nullptr;
}

void write_text(const std::string& path, const std::string& text) {
  // Opened anew, a file that the stream is redirected to would lose what it has.
  if (std::FILE* stream = standard_stream_at(path)) {
    if (std::fputs(text.c_str(), stream) < 0 || std::fflush(stream) != 0) {
      throw Error(path + ": cannot write it");
    }
    return;
  }
  if (is_stream(path)) {
    if (!(std::ofstream(path) << text << std::flush)) throw Error(path + ": cannot write it");
    return;
  }
  AtomicFile file(path);
  file.write(text);
  file.commit();
}

void refuse_output(const std::string& flag, const std::string& path, const std::string& reason) {
  refuse("{}: cannot write {}: {}", flag, path, reason);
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
  if (File::unnamed(folder).is_open()) return;
  refuse_output(flag, path, fmt::format("the folder {}: {}", folder.native(), last_error()));
}

void check_replaceable(const std::string& flag, const std::string& path, std::string_view ending,
                       std::string_view signature) {
  check_writable(flag, path);
  if (ascii_lower(path).ends_with(ending)) return;
  std::string start(signature.size(), '\0');
  if (std::ifstream(path).read(start.data(), std::ssize(start)).gcount() > 0 &&
      start != signature) {
    refuse_output(flag, path, fmt::format("it would replace a file that is not a {}", ending));
  }
}

}  // namespace ferrule::cli
