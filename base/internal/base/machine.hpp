#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>

namespace ferrule {

inline constexpr int kMaxThreads = 1024;

/// The tightest limits of a process's cgroups (v1 or v2) and their ancestors. `membership` is its
/// /proc/PID/cgroup, and `mount` is where the cgroups are mounted. CPUs are rounded up.
std::optional<int> cpu_quota(const std::filesystem::path& membership,
                             const std::filesystem::path& mount);
std::optional<uint64_t> memory_quota(const std::filesystem::path& membership,
                                     const std::filesystem::path& mount);

/// The CPUs that this process may use, by its affinity mask and its cgroups.
int usable_cpus();
/// The machine's bytes of memory, without swap, or fewer by this process's cgroups.
uint64_t usable_memory();
/// What this process holds now, with the pages of the files that it has mapped and read.
uint64_t resident_bytes();

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace ferrule
