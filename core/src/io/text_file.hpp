#pragma once

#include <cstdint>
#include <fstream>
#include <string>

namespace ferrule::detail {

/// Refuses what is not a regular file, a file above `most_bytes`, UTF-16 and a Git LFS pointer.
std::ifstream open_text_file(const std::string& path, uintmax_t most_bytes);
std::string read_text_file(const std::string& path, uintmax_t most_bytes);

}  // namespace ferrule::detail
