#include "base/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <thread>

#include "base/text.hpp"

namespace ferrule {
namespace {

namespace fs = std::filesystem;

constexpr int kMostCpus = std::numeric_limits<int>::max();
constexpr const char* kOwnMembership = "/proc/self/cgroup";
constexpr const char* kUsualMount = "/sys/fs/cgroup";

/// The folders of a process's groups for one controller, and of their ancestors.
std::vector<fs::path> groups_of(const fs::path& membership, const fs::path& mount,
                                const std::string& controller) {
  std::vector<fs::path> groups;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    // "id:controllers:path", with no controllers in version 2. The path may hold colons.
    const std::vector<std::string> fields = split_text(line, ':');
    if (fields.size() < 3) continue;
    const std::string& listed = fields[1];
    if (!listed.empty() && std::ranges::count(split_text(listed, ','), controller) == 0) continue;

    groups.push_back(listed.empty() ? mount : mount / controller);
    const fs::path path = line.substr(fields[0].size() + listed.size() + 2);
    for (const fs::path& part : path.relative_path()) groups.push_back(groups.back() / part);
  }
  return groups;
}

int cpus_in_affinity_mask() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

std::optional<int> cpu_quota(const fs::path& membership, const fs::path& mount) {
  std::optional<int> tightest;
  for (const fs::path& group : groups_of(membership, mount, "cpu")) {
    int64_t quota = 0;
    int64_t period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
      std::ifstream(group / "cpu.cfs_quota_us") >> quota;
      std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    // No limit reads as "max" in version 2, and as -1 in version 1.
    if (quota <= 0 || period <= 0) continue;
    const int64_t cpus = ((quota - 1) / period) + 1;
    tightest = static_cast<int>(std::min<int64_t>(cpus, tightest.value_or(kMostCpus)));
  }
  return tightest;
}

std::optional<uint64_t> memory_quota(const fs::path& membership, const fs::path& mount) {
  std::optional<uint64_t> tightest;
  for (const fs::path& group : groups_of(membership, mount, "memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (uint64_t bytes = 0; std::ifstream(group / name) >> bytes) {
        tightest = std::min(bytes, tightest.value_or(bytes));
      }
    }
  }
  return tightest;
}

int usable_cpus() {
  const int quota = cpu_quota(kOwnMembership, kUsualMount).value_or(kMostCpus);
  return std::clamp(cpus_in_affinity_mask(), 1, quota);
}

uint64_t resident_bytes() {
  uint64_t total_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

uint64_t usable_memory() {
  const uint64_t bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return std::min(bytes, memory_quota(kOwnMembership, kUsualMount).value_or(bytes));
}

}  // namespace ferrule
