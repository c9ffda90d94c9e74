#include "device/metered.hpp"
#include "models/smollm.hpp"

using namespace ferrule;

BOOST_FIXTURE_TEST_SUITE(smollm_device_test, test::MeteredDevice)

BOOST_AUTO_TEST_CASE(a_token_moves_little_and_waits_once) {
  language::Model model = language::Model::load(open(), test::kSmolFolder);
  test::warm_up(model);
  const Meter cost = cost_of([&] { test::logits_after(model, {11}); });
  BOOST_TEST_MESSAGE(cost.uploaded_bytes << " bytes up, " << cost.downloaded_bytes << " down, "
                                         << cost.allocations << " allocations, " << cost.waits
                                         << " waits");
  BOOST_TEST(cost.uploaded_bytes + cost.downloaded_bytes < 300'000U);
  BOOST_TEST(cost.allocations == 0U);
  BOOST_TEST(cost.waits == 1U);
}

BOOST_AUTO_TEST_CASE(attention_that_falls_back_moves_live_bytes_only) {
  const Context context = open({{"lacks", " attention softmax "}});
  language::Model model = language::Model::load(context, test::kSmolFolder);
  test::warm_up(model);
  const Meter cost = cost_of([&] { test::logits_after(model, {11}); });
  BOOST_TEST_MESSAGE(cost.uploaded_bytes << " bytes up, " << cost.downloaded_bytes << " down, "
                                         << cost.allocations << " allocations, " << cost.waits
                                         << " waits");
  BOOST_TEST(test::statistics(context, "attention", "reference").fallbacks == 4U * 30);
  BOOST_TEST(cost.uploaded_bytes + cost.downloaded_bytes < 2'000'000U);
}

BOOST_AUTO_TEST_SUITE_END()
