#pragma once

#include <filesystem>

namespace ferrule::registry {

/// Throws an InputError unless the file is a whole shared library for this machine. The system's
/// loader dies of SIGBUS on a truncated one, and calls one for another CPU "No such file".
void check_library_file(const std::filesystem::path& library);

}  // namespace ferrule::registry
