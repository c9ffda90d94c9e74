#include "base/text_file.hpp"

#include <algorithm>
#include <array>

#include "base/refuse.hpp"
#include "base/unicode.hpp"

namespace ferrule {

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\uFEFF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string_view as_utf8(std::string_view source, std::string_view bytes) {
  const size_t fault = std::min(bytes.find('\0'), find_invalid_utf8(bytes).value_or(bytes.size()));
  if (fault < bytes.size()) {
    refuse("{}:{}: the text is not UTF-8; save it as UTF-8", source,
           1 + std::ranges::count(bytes.substr(0, fault), '\n'));
  }
  return without_byte_order_mark(bytes);
}

std::string read_text(const std::string& path, size_t most_bytes, std::string_view kind) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    refuse("cannot read the {} {}: it is a directory", kind, path);
  }
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::array<char, 4096> buffer{};
  while (file.read(buffer.data(), buffer.size()).gcount() > 0) {
    bytes.append(buffer.data(), file.gcount());
    if (bytes.size() <= most_bytes) continue;
    const bool is_large = most_bytes >= 1 << 20;
    refuse("cannot read the {} {}: it is larger than the limit of {} {}", kind, path,
           most_bytes >> (is_large ? 20 : 10), is_large ? "MiB" : "KiB");
  }
  if (!file.eof()) refuse("cannot read the {} {}: {}", kind, path, last_error());
  bytes.erase(0, bytes.size() - as_utf8(path, bytes).size());
  return bytes;
}

std::ifstream open_model_file(const std::string& path, size_t most_bytes) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) refuse("{}: this is not a regular file", path);
  if (error) refuse("{}: cannot be read: {}", path, error.message());
  if (size > most_bytes) refuse("{}: it has {} bytes, and the limit is {}", path, size, most_bytes);

  std::ifstream file(path, std::ios::binary);
  constexpr std::string_view kPointerStart = "version https://git-lfs";
  std::string start(kPointerStart.size(), '\0');
  if (!file || file.read(start.data(), std::ssize(start)).bad()) {
    refuse("{}: cannot be read: {}", path, last_error());
  }
  if (start == kPointerStart) {
    refuse("{}: this is a Git LFS pointer; fetch it with `git lfs pull`", path);
  }
  file.clear();
  file.seekg(0);
  return file;
}

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

bool has_bytes(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::file_size(path, absent) > 0 && !absent;
}

}  // namespace ferrule
