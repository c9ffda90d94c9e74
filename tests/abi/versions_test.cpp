#include "ferrule/device.hpp"
#include "ferrule/plugin.h"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using test::test_plugin;
using Names = std::vector<std::string>;

namespace versions_test {

void check_computes(const Context& context) {
  const Tensor x = context.from_data({2, 2}, {1, -2, -3, 4});
  CHECK_VALUES(abs(x.transpose()) + x, {2, 1, -1, 8});
}

}  // namespace versions_test

BOOST_AUTO_TEST_SUITE(versions_test)

BOOST_AUTO_TEST_CASE(a_plugin_from_the_kept_headers_computes) {
  const Context context = test::context(test_plugin("kept_plain"));
  BOOST_TEST(context.backends()[0].abi_version == "1.0");
  BOOST_TEST(context.backends()[0].ops == (Names{"abs", "add"}));
  check_computes(context);
}

BOOST_AUTO_TEST_CASE(a_device_from_the_headers_of_1_1_computes) {
  const Context context = Context::open({.chain = {test_plugin("kept_device_1_1"), "reference"}});
  BOOST_TEST(context.backends()[0].abi_version == "1.1");
  BOOST_TEST(is_on_device(context.ones({2}) + context.ones({2})));
  check_computes(context);
}

BOOST_AUTO_TEST_CASE(an_op_past_the_end_of_a_shorter_table_falls_back) {
  const std::string library = test_plugin("kept_shorter");
  const Context context = Context::open({.chain = {library, "reference"}});
  check_computes(context);
  BOOST_TEST(test::statistics(context, "abs", library).calls == 1U);
  BOOST_TEST(test::statistics(context, "add", "reference").fallbacks == 1U);
  CHECK_ERROR(UnsupportedError, check_computes(test::context(library)), "lacks this op");
}

BOOST_AUTO_TEST_CASE(a_later_minor_version_computes_the_ops_that_the_host_knows) {
  const Context context = test::context(test_plugin("kept_longer"));
  BOOST_TEST(context.backends()[0].abi_version == "1.500");
  BOOST_TEST(context.backends()[0].ops == (Names{"abs", "add"}));
  check_computes(context);
}

BOOST_AUTO_TEST_CASE(another_major_version_is_refused_even_with_a_fallback_at_hand) {
  const ContextOptions options{.chain = {test_plugin("kept_next_major"), "reference"}};
  CHECK_ERROR(InputError, Context::open(options),
              "ABI version 2.3, but this Ferrule has 1." + std::to_string(FERRULE_ABI_MINOR));
  BOOST_CHECK_THROW(Context::open(options), InputError);
}

BOOST_AUTO_TEST_SUITE_END()
