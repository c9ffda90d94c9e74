#include <fstream>

#include "vulkan/machine.hpp"

using namespace ferrule;

namespace cache_test {

struct WithCache : test::Machine {
  WithCache() { setenv("XDG_CACHE_HOME", home.path().c_str(), 1); }

  /// Returns what the driver was given to start from.
  std::string run_saving(const std::string& bytes, const Options& options = {}) const {
    driver.cache_to_save = bytes;
    driver.loaded_cache.clear();
    CHECK_VALUES(open(options).ones({1}), {1});
    return driver.loaded_cache;
  }

  std::vector<std::filesystem::path> files() const {
    return {std::filesystem::directory_iterator(home.path() / "ferrule/vulkan"), {}};
  }

  test::TempDir home;
};

}  // namespace cache_test

BOOST_FIXTURE_TEST_SUITE(cache_test, WithCache)

BOOST_AUTO_TEST_CASE(pipelines_reach_the_next_run) {
  BOOST_TEST(run_saving("first") == "");
  BOOST_TEST(run_saving("second") == "first");
  BOOST_TEST(run_saving("third", {{"cache", "false"}}) == "");
  BOOST_TEST(run_saving("fourth") == "second");
  BOOST_TEST(files().size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_damaged_file_never_reaches_the_driver) {
  run_saving("compiled pipelines");
  std::fstream(files().at(0)).put('C');
  BOOST_TEST(run_saving("compiled pipelines") == "");
  for (const size_t size : {20, 3, 0}) {
    std::filesystem::resize_file(files().at(0), size);
    BOOST_TEST(run_saving("compiled pipelines") == "");
  }
  BOOST_TEST(run_saving("") == "compiled pipelines");
}

BOOST_AUTO_TEST_CASE(a_folder_that_cannot_be_made_costs_only_time) {
  home.write("ferrule", "a file");
  run_saving("first");
  BOOST_TEST(run_saving("second") == "");
}

BOOST_AUTO_TEST_SUITE_END()
