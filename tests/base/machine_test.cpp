#include "base/machine.hpp"

#include <sched.h>

#include <boost/test/unit_test.hpp>
#include <thread>

#include "support/files.hpp"

using namespace ferrule;

namespace machine_test {

struct Cgroups : ferrule::test::TempDir {
  int quota(std::string_view membership) const {
    return cpu_quota(write("membership", membership), path()).value_or(0);
  }
  uint64_t memory(std::string_view membership) const {
    return memory_quota(write("membership", membership), path()).value_or(0);
  }
};

}  // namespace machine_test

BOOST_FIXTURE_TEST_SUITE(machine_test, Cgroups)

BOOST_AUTO_TEST_CASE(the_tightest_ancestor_counts_rounded_up) {
  write("a/b:c/cpu.max", "max 100000\n");
  BOOST_TEST(quota("0::/a/b:c\n") == 0);
  write("a/b:c/cpu.max", "400000 100000\n");
  BOOST_TEST(quota("0::/a/b:c\n") == 4);
  write("a/cpu.max", "150000 100000\n");
  BOOST_TEST(quota("0::/a/b:c\n") == 2);
  write("cpu.max", "1000 100000\n");
  BOOST_TEST(quota("0::/\n") == 1);
}

BOOST_AUTO_TEST_CASE(version_1_is_read_where_a_container_mounts_it) {
  write("cpu/cpu.cfs_period_us", "100000\n");
  write("cpu/cpu.cfs_quota_us", "-1\n");
  BOOST_TEST(quota("4:cpu,cpuacct:/docker/1f\n") == 0);
  write("cpu/cpu.cfs_quota_us", "300000\n");
  BOOST_TEST(quota("4:cpu,cpuacct:/docker/1f\n") == 3);
  BOOST_TEST(quota("5:cpuset:/docker/1f\n") == 0);
}

BOOST_AUTO_TEST_CASE(the_tightest_limit_on_memory_counts_in_both_versions) {
  write("a/b/memory.max", "max\n");
  BOOST_TEST(memory("0::/a/b\n") == 0U);
  write("a/b/memory.max", "8589934592\n");
  BOOST_TEST(memory("0::/a/b\n") == uint64_t{8} << 30);
  write("a/memory.max", "67108864\n");
  BOOST_TEST(memory("0::/a/b\n") == uint64_t{64} << 20);
  write("memory/memory.limit_in_bytes", "1048576\n");
  BOOST_TEST(memory("7:memory:/docker/1f\n") == uint64_t{1} << 20);
  BOOST_TEST(memory("4:cpu,cpuacct:/docker/1f\n") == 0U);
}

BOOST_AUTO_TEST_CASE(the_affinity_mask_limits_the_count) {
  int pinned = 0;
  std::thread([&] {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    if (sched_setaffinity(0, sizeof mask, &mask) == 0) pinned = usable_cpus();
  }).join();
  BOOST_TEST(pinned == 1);
}

BOOST_AUTO_TEST_SUITE_END()
