#include "io/text_file.hpp"

#include <cerrno>
#include <filesystem>
#include <iterator>

#include "support/refuse.hpp"

namespace ferrule::detail {

std::ifstream open_text_file(const std::string& path, uintmax_t most_bytes) {
  // This also refuses a pipe or a device, which might never end.
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) refuse(path, "this is not a regular file");
  if (error) refuse(path, "cannot be read: {}", error.message());
  if (size > most_bytes) refuse(path, "it has {} bytes, and the limit is {}", size, most_bytes);

  std::ifstream file(path, std::ios::binary);
  constexpr std::string_view kPointerStart = "version https://git-lfs";
  std::string start(kPointerStart.size(), '\0');
  if (!file || file.read(start.data(), std::ssize(start)).bad()) {
    refuse(path, "cannot be read: {}", std::generic_category().message(errno));
  }
  if (start == kPointerStart) {
    refuse(path, "this is a Git LFS pointer; fetch it with `git lfs pull`");
  }
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    refuse(path, "it is UTF-16; save it as UTF-8");
  }
  file.clear();
  file.seekg(0);
  return file;
}

std::string read_text_file(const std::string& path, uintmax_t most_bytes) {
  std::ifstream file = open_text_file(path, most_bytes);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace ferrule::detail
