#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/private_api.hpp"

namespace ferrule::registry {

/// A variable's value; empty if it is unset, or if the program runs with raised privileges.
std::string environment(const char* name);

/// `ferrule/` beside the binary that holds this code: the installed registry and plugins.
FERRULE_PRIVATE_API const std::filesystem::path& installed_directory();

/// The user's own registry file, which need not exist; empty if there is no home directory.
std::filesystem::path user_registry_file();

/// Expands `~/`, and starts a relative path from `base`, or from the current directory without one.
std::filesystem::path resolve_path(const std::filesystem::path& path,
                                   const std::filesystem::path& base = {});

/// Whether an item of a chain names a library file rather than a registered backend.
bool is_library_path(std::string_view item);

/// The absolute paths that `library = "..."` can mean in a file that lies in `base`.
std::vector<std::filesystem::path> library_candidates(const std::string& library,
                                                      const std::filesystem::path& base,
                                                      const std::filesystem::path& installed);

}  // namespace ferrule::registry
