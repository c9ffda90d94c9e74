#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "registry/printable.hpp"

namespace ferrule::cli {

std::string join(const std::vector<std::string>& items, const std::string& separator);
/// Keeps empty items.
std::vector<std::string> split(const std::string& text, char separator);
/// For all text that came from a file, a plugin or the command line.
using registry::printable;
/// Printable, and after an apostrophe if a spreadsheet would take it for a formula or a quote.
std::string as_cell(std::string_view text);
/// "1 layer", "2 layers"
std::string counted(uint64_t count, std::string_view noun);
/// "1.5 MiB"
std::string mebibytes(uint64_t bytes);

}  // namespace ferrule::cli
