#include "registry/cpu_quota.hpp"

#include <sched.h>

#include <boost/test/unit_test.hpp>
#include <thread>

#include "registry/loader.hpp"
#include "support/files.hpp"

using namespace ferrule::registry;

namespace {

struct Cgroups : ferrule::test::TempDir {
  int quota(std::string_view membership) const {
    return cpu_quota(write("membership", membership), path()).value_or(0);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(cpu_quota_test, Cgroups)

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
