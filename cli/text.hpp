#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule::cli {

std::string join(const std::vector<std::string>& items, const std::string& separator);
/// Keeps empty items.
std::vector<std::string> split(const std::string& text, char separator);
/// Escapes control characters, so that a file's text cannot fake a line or drive the terminal.
std::string printable(std::string_view text);
/// "1 layer", "2 layers"
std::string counted(uint64_t count, std::string_view noun);
/// "1.5 MiB"
std::string mebibytes(uint64_t bytes);

}  // namespace ferrule::cli
