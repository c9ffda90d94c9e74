#pragma once

#include <string>
#include <string_view>

namespace ferrule::registry {

/// Valid UTF-8 that cannot start a line, drive a terminal or reorder the text around it. The bytes
/// of such characters, and those that are not UTF-8, are spelled as \x1b.
std::string printable(std::string_view text);

}  // namespace ferrule::registry
