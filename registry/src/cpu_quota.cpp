#include "registry/cpu_quota.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <thread>

#include "registry/loader.hpp"
#include "registry/text.hpp"

namespace ferrule::registry {
namespace {

namespace fs = std::filesystem;

constexpr int kUnlimited = std::numeric_limits<int>::max();

// No limit reads as "max" in version 2, and as -1 in version 1.
int quota_of(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return kUnlimited;
  return static_cast<int>(std::min<int64_t>(((quota - 1) / period) + 1, kUnlimited));
}

int cpus_in_affinity_mask() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

std::optional<int> cpu_quota(const fs::path& membership, const fs::path& mount) {
  int tightest = kUnlimited;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    // "id:controllers:path", with no controllers in version 2. The path may hold colons.
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const std::string& controllers = fields[1];
    if (!controllers.empty() && std::ranges::count(split(controllers, ','), "cpu") == 0) continue;

    fs::path group = controllers.empty() ? mount : mount / "cpu";
    tightest = std::min(tightest, quota_of(group));
    const fs::path path = line.substr(fields[0].size() + controllers.size() + 2);
    for (const fs::path& part : path.relative_path()) {
      group /= part;
      tightest = std::min(tightest, quota_of(group));
    }
  }
  return tightest == kUnlimited ? std::nullopt : std::optional(tightest);
}

int usable_cpus() {
  const int quota = cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup").value_or(kUnlimited);
  return std::clamp(cpus_in_affinity_mask(), 1, quota);
}

}  // namespace ferrule::registry
