#pragma once

#include <string>

namespace ferrule::cli {

/// The most that a prompt may have, so that an endless stream cannot fill memory.
inline constexpr size_t kMaxTextBytes = size_t{64} << 20;

/// A pipe, a terminal or /dev/null.
bool is_stream(const std::string& path);
/// Replaces the file whole, or leaves it as it was. A stream is simply written to.
void write_text(const std::string& path, const std::string& text);

// Each failure below is an InputError that starts with the flag which named the file.

[[noreturn]] void refuse_output(const std::string& flag, const std::string& path,
                                const std::string& reason);
/// Finds out, before any work is done, whether a result can be saved there.
void check_writable(const std::string& flag, const std::string& path);
/// All of a file or a pipe, which must be UTF-8, without any byte order mark.
std::string read_text(const std::string& flag, const std::string& path);

}  // namespace ferrule::cli
