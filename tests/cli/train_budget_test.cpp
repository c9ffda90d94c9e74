#include "train_data.hpp"

using namespace ferrule::test;

BOOST_FIXTURE_TEST_SUITE(train_budget_test, TrainData)

BOOST_AUTO_TEST_CASE(plan_predicts_and_writes_nothing) {
  const auto lines = json_lines(run_ferrule(command({"--plan", "--json", "--out", model})));
  BOOST_REQUIRE(lines.size() == 1);
  BOOST_TEST(lines[0].at("parameters") == (16 + 1) * 48 + (48 + 1) * 48);
  BOOST_TEST(lines[0].at("weight_bytes") > 0);
  BOOST_TEST(lines[0].at("peak_bytes") > lines[0].at("tensor_bytes"));
  BOOST_TEST(lines[0].at("batch") == 20);
  BOOST_TEST(std::filesystem::is_empty(results.path()));

  check_contains(
      succeed({"train", "--data", folder.path(), "--arch", "lc", "--layers", "5", "--plan"}).out,
      "lc with channels 16,32,64,64,64\n");
}

BOOST_AUTO_TEST_CASE(sizes_have_binary_units) {
  for (const char* size : {"1.5M", "1.5MB", "1.5MiB", "1.5m", "1536K", "1572864"}) {
    check_refused(command({"--memory-budget", size}), "a memory budget of 1.5M cannot be met");
  }
  check_refused(command({"--memory-budget", "0.00146484375G"}), "budget of 1.5M cannot be met");
}

BOOST_AUTO_TEST_CASE(the_smallest_budget_that_it_names_is_kept,
                     *boost::unit_test::label("memory")) {
  const Words words{"train", "--data",   folder.path(), "--width",   "2000", "--limit",
                    "100",   "--epochs", "2",           "--threads", "2",    "--json"};
  const Outcome refused = run_ferrule(words + Words{"--memory-budget", "1M"});
  BOOST_TEST(refused.status == 2);
  const std::string lead = "the smallest that can is ";
  BOOST_REQUIRE_MESSAGE(refused.err.find(lead) != std::string::npos, refused.err);
  const size_t smallest = std::stoul(refused.err.substr(refused.err.find(lead) + lead.size()));
  BOOST_TEST(smallest <= 24);
  check_refused(words + Words{"--memory-budget", std::to_string(smallest - 1) + "M"}, lead);

  const Outcome kept =
      succeed(words + Words{"--memory-budget", std::to_string(smallest) + "M", "--out", model});
  BOOST_TEST(kept.peak_bytes <= smallest << 20);
  check_contains(kept.err, "idle weights in a scratch file");
  BOOST_TEST(accuracy_of(model) == accuracies(kept).at(1));
  BOOST_TEST(succeed(words).peak_bytes > smallest << 20);
}

BOOST_AUTO_TEST_SUITE_END()
