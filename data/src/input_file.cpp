#include "input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/refuse.hpp"

namespace ferrule::data {

// O_NONBLOCK keeps a pipe from waiting for a writer before it is refused.
InputFile::InputFile(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!file_.is_open()) refuse("{}: {}", path_, last_error());
  struct stat status{};
  if (fstat(file_.descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) {
    refuse("{}: it is not a regular file", path_);
  }
  size_ = status.st_size;
}

void InputFile::read(uint64_t offset, std::span<std::byte> bytes) const {
  if (file_.read(offset, bytes)) return;
  if (errno == ENODATA) throw Error(path_ + ": it has become shorter since it was opened");
  throw Error(path_ + ": cannot read it: " + last_error());
}

std::string InputFile::head(size_t count) const {
  std::string bytes(std::min<uint64_t>(count, size_), '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

GzipReader::GzipReader(std::string path)
    : path_(std::move(path)), file_(gzopen(path_.c_str(), "rbe"), gzclose) {
  if (file_ == nullptr) refuse("{}: cannot open it: {}", path_, last_error());
}

size_t GzipReader::read(std::span<std::byte> bytes) {
  const int received = gzread(file_.get(), bytes.data(), bytes.size());
  int status = Z_OK;
  const std::string_view message = gzerror(file_.get(), &status);
  if (status == Z_OK) return received;
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status == Z_ERRNO) refuse("{}: cannot read it: {}", path_, last_error());
  if (status == Z_BUF_ERROR) {
    refuse("{}: it is truncated: its gzip stream is cut short; copy or download it again", path_);
  }
  // zlib puts the path and a colon before the cause.
  const std::string_view cause = message.substr(message.rfind(": ") + 2);
  refuse("{}: its gzip data is corrupt ({}); copy or download it again", path_, cause);
}

ByteSource file_source(const std::string& path) {
  return std::bind_front(&InputFile::read, std::make_shared<InputFile>(path));
}

}  // namespace ferrule::data
