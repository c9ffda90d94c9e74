#include "files.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/atomic_file.hpp"
#include "base/file.hpp"
#include "base/refuse.hpp"
#include "ferrule/io.hpp"
#include "ferrule/plan.hpp"
#include "standard_streams.hpp"

namespace ferrule::cli {

namespace fs = std::filesystem;

namespace {

std::string start_of(const std::string& path) {
  std::string start(256, '\0');
  start.resize(std::ifstream(path).read(start.data(), std::ssize(start)).gcount());
  return start;
}

bool is_junit_report(const std::string& path) {
  const std::string start = start_of(path);
  const size_t declaration_end = start.starts_with("<?xml") ? start.find('>') + 1 : 0;
  const size_t root = start.find_first_not_of(" \t\r\n", declaration_end);
  return root != std::string::npos && start.substr(root).starts_with("<testsuite");
}

bool is_logits_file(const std::string& path) {
  if (!start_of(path).starts_with("\x93NUMPY")) return false;
  try {
    const TensorFile::Entry array = open_tensor_file(Planner().context(), path).entries().at(0);
    return array.stored_dtype == "f32" && array.shape.rank() == 1;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

const FileKind kJunitReport{"a JUnit report", is_junit_report};
const FileKind kLogitsFile{"a .npy vector of f32 logits", is_logits_file};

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

  // Permissions alone do not tell whether a folder takes new files.
  const fs::path folder = fs::weakly_canonical(fs::absolute(follow_links(path))).parent_path();
  if (File::unnamed(folder).is_open()) return;
  refuse_output(flag, path, fmt::format("the folder {}: {}", folder.native(), last_error()));
}

bool is_replaceable(const std::string& path, const FileKind& kind) {
  return !fs::exists(path) ||
         (fs::is_regular_file(path) && (fs::is_empty(path) || kind.matches(path)));
}

void check_replaceable(const std::string& flag, const std::string& path, const FileKind& kind) {
  check_writable(flag, path);
  if (is_replaceable(path, kind)) return;
  refuse_output(
      flag, path,
      fmt::format("it would replace a file that is not {}; choose another name, or remove it",
                  kind.name));
}

}  // namespace ferrule::cli
