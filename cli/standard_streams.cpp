#include "standard_streams.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/quoting.hpp"

namespace ferrule::cli {

void reserve_standard_streams() {
  // `open` takes the lowest free descriptor. Being read-only, these still fail every write.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

std::FILE* standard_stream_at(const std::string& path) {
  struct stat named{};
  if (stat(path.c_str(), &named) != 0) return nullptr;
  for (std::FILE* stream : {stdout, stderr}) {
    struct stat opened{};
    const bool was_closed = (fcntl(fileno(stream), F_GETFL) & O_ACCMODE) == O_RDONLY;
    if (was_closed || fstat(fileno(stream), &opened) != 0) continue;
    if (opened.st_dev == named.st_dev && opened.st_ino == named.st_ino) return stream;
  }
  return nullptr;
}

void tell_note(const std::string& note) { tell("note: {}\n", printable(note)); }

}  // namespace ferrule::cli
