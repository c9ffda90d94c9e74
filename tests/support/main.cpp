#define BOOST_TEST_MODULE ferrule
#include <boost/test/unit_test.hpp>
#include <cstdlib>

namespace {

// Keeps the developer's own registry settings out of the tests.
struct CleanEnvironment {
  CleanEnvironment() {
    unsetenv("FERRULE_CONFIG");
    unsetenv("FERRULE_DROP_INS");
    unsetenv("FERRULE_BACKEND");
    setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
  }
};

}  // namespace

BOOST_TEST_GLOBAL_FIXTURE(CleanEnvironment);
