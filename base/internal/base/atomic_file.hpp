#pragma once

#include <span>
#include <string>
#include <string_view>

namespace ferrule {

/// The file that a write would reach. Unlike fs::canonical, it need not exist yet.
std::string follow_links(const std::string& start);

/// The first of `wanted`, `wanted`.2, `wanted`.3 and so on that names nothing.
std::string unused_name(const std::string& wanted);

/// Renames a file to the unused_name() of `path`.old, and returns that.
std::string set_aside(const std::string& path);

/// A file that appears whole or not at all. Bytes go to a temporary file in the same folder, which
/// commit() renames. Without that, the destructor removes it, and an earlier file is untouched.
class AtomicFile {
 public:
  /// A symbolic link is followed, and an earlier file's permissions are kept.
  explicit AtomicFile(std::string path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Not buffered, so write large pieces.
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace ferrule
