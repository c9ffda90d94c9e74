#pragma once

#include <string>
#include <string_view>

namespace ferrule::cli {

/// The most that a prompt may have, so that an endless stream cannot fill memory.
inline constexpr size_t kMaxTextBytes = size_t{64} << 20;

/// A pipe, a terminal, /dev/null, or wherever standard output or error goes.
bool is_stream(const std::string& path);
/// Replaces the file whole, or leaves it as it was. A stream is simply written to.
void write_text(const std::string& path, const std::string& text);

// Each failure below is an InputError that starts with the flag which named the file.

[[noreturn]] void refuse_output(const std::string& flag, const std::string& path,
                                const std::string& reason);
/// Finds out, before any work is done, whether a result can be saved there.
void check_writable(const std::string& flag, const std::string& path);

/// What an output flag writes.
struct FileKind {
  /// Such as "a JUnit report".
  std::string_view name;
  /// Judges a file by what it holds.
  bool (*matches)(const std::string& path);
};
extern const FileKind kJunitReport;
/// A .npy vector of f32.
extern const FileKind kLogitsFile;

/// Whether the file is absent, empty or of that kind.
bool is_replaceable(const std::string& path, const FileKind& kind);
/// Checks that and check_writable(), so that a slip on the command line costs no other file.
void check_replaceable(const std::string& flag, const std::string& path, const FileKind& kind);

}  // namespace ferrule::cli
