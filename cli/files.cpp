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
#include "registry/ascii.hpp"
#include "registry/text.hpp"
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

void check_replaceable(const std::string& flag, const std::string& path, std::string_view ending,
                       std::string_view signature) {
  check_writable(flag, path);
  if (registry::lower_case(path).ends_with(ending)) return;
  std::string start(signature.size(), '\0');
  if (std::ifstream(path).read(start.data(), std::ssize(start)).gcount() > 0 &&
      start != signature) {
    refuse_output(flag, path, fmt::format("it would replace a file that is not a {}", ending));
  }
}

std::string checked_text(const std::string& source, std::string text) {
  // Without a byte order mark, UTF-16 shows in the zero half of each Latin letter.
  const bool is_wide = text.size() >= 4 && ((text[0] == 0 && text[2] == 0 && text[1] != 0) ||
                                            (text[1] == 0 && text[3] == 0 && text[0] != 0));
  if (is_wide || text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw InputError(source + ": the text is UTF-16; save it as UTF-8");
  }
  registry::require_utf8(source, text);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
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
  return checked_text(flag + ": " + path, std::move(text));
}

}  // namespace ferrule::cli
