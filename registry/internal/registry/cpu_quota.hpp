#pragma once

#include <filesystem>
#include <optional>

namespace ferrule::registry {

/// The tightest CPU quota of a process's cgroups (v1 or v2) and their ancestors, rounded up.
/// `membership` is its /proc/PID/cgroup, and `mount` is where the cgroups are mounted.
std::optional<int> cpu_quota(const std::filesystem::path& membership,
                             const std::filesystem::path& mount);

}  // namespace ferrule::registry
