#include "support/conformance.hpp"

BOOST_AUTO_TEST_SUITE(conformance_test)

BOOST_AUTO_TEST_CASE(the_device_conforms) { ferrule::test::check_conforms("device_plugin"); }

BOOST_AUTO_TEST_CASE(the_example_conforms) { ferrule::test::check_conforms("example_device"); }

BOOST_AUTO_TEST_SUITE_END()
