#include "support/conformance.hpp"

BOOST_AUTO_TEST_SUITE(conformance_test)

BOOST_AUTO_TEST_CASE(plugins_from_the_kept_headers_conform) {
  for (const char* name : {"kept_plain", "kept_shorter", "kept_longer", "kept_plain_1_1"}) {
    ferrule::test::check_conforms(name);
  }
}

BOOST_AUTO_TEST_SUITE_END()
