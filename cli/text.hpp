#pragma once

#include <string>
#include <vector>

namespace ferrule::cli {

std::string join(const std::vector<std::string>& items, const std::string& separator);
/// Keeps empty items.
std::vector<std::string> split(const std::string& text, char separator);

}  // namespace ferrule::cli
