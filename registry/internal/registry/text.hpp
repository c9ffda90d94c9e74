#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule::registry {

/// A registry file's text as UTF-8 with no byte order mark, within the sizes that TOML++ can take.
std::string read_config_text(const std::filesystem::path& file);

/// The first line that is not UTF-8 is an InputError that names `file` and the line.
void require_utf8(const std::string& file, std::string_view text);

/// The pieces between separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);

}  // namespace ferrule::registry
