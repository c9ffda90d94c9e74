#include "train_data.hpp"

using namespace ferrule::test;

namespace device_test {

/// The simulated accelerator has twelve ops, and `rms_norm` and `rope` are not among them.
std::string device_chain() { return build_dir() / "tests/plugins/libdevice_plugin.so,reference"; }

}  // namespace device_test

BOOST_FIXTURE_TEST_SUITE(device_test, TrainData)

BOOST_AUTO_TEST_CASE(plan_lists_the_calls_that_a_backend_declines) {
  const Words plan{"plan", source_dir() / "tests/language/fixtures/llama3.gguf"};
  BOOST_TEST(!json_lines(succeed(plan + Words{"--json"})).at(0).contains("declined"));
  check_contains(succeed(plan + Words{"--backend", "reference"}).out, "declined:    no calls\n");

  const Words on_device = plan + Words{"--backend", device_chain()};
  // The token's query in each of two layers, and that of the prompt's last token in the second.
  check_contains(succeed(on_device).out,
                 "3 x rope(f32[1, 4, 1, 8], i32[1], f32[4]) -> f32[1, 4, 1, 8] on ");
  const nlohmann::json calls =
      json_lines(succeed(on_device + Words{"--json"})).at(0).at("declined");
  BOOST_TEST(calls.at(0).at("op") == "rms_norm");
  BOOST_TEST(calls.at(0).at("count") == 2 * 2 + 1 + 2);
  BOOST_TEST(calls.at(0).at("fallback") == "reference");
  BOOST_TEST(calls.at(0).at("inputs").at(0).dump() == R"({"dtype":"f32","shape":[1,32]})");

  check_contains(succeed(on_device + Words{"--strict"}).out, ": cannot run\n");
  check_refused(plan + Words{"--backend", "absent"}, "absent");
}

BOOST_AUTO_TEST_CASE(a_training_plan_lists_them_too) {
  const Words plan = command({"--plan", "--backend", device_chain()});
  check_contains(succeed(plan).out, " x log_softmax(f32[");
  BOOST_TEST(!json_lines(succeed(plan + Words{"--json"})).at(0).at("declined").empty());
}

BOOST_AUTO_TEST_CASE(a_profile_shows_transfers_and_what_a_fallback_costs) {
  const Outcome outcome =
      succeed(command({"--epochs", "1", "--profile", "--backend", device_chain()}));
  for (const char* row : {"\n(upload) ", "\n(download) ", "\n(allocate) ", "\n(wait) ",
                          "\nfallback: log_softmax moved "}) {
    check_contains(outcome.err, row);
  }
}

BOOST_AUTO_TEST_SUITE_END()
