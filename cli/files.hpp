#pragma once

#include <string>

namespace ferrule::cli {

// Each failure is an InputError that starts with the flag which named the file.

[[noreturn]] void refuse_output(const std::string& flag, const std::string& path,
                                const std::string& reason);
/// Finds out, before any work is done, whether a result can be saved there.
void check_writable(const std::string& flag, const std::string& path);
/// All of a file or a pipe.
std::string read_text(const std::string& flag, const std::string& path);

}  // namespace ferrule::cli
