#include "device/metered.hpp"
#include "support/tensors.hpp"

using namespace ferrule;

namespace decoding_test {

// The shapes of the fixture.
constexpr uint64_t kLayers = 2;
constexpr uint64_t kLogitBytes = 272 * 4;
constexpr uint64_t kQueryBytes = 4 * 8 * 4;
constexpr uint64_t kKeyBytes = 2 * 8 * 2;
/// The caller's token, the model's own copy of it, and its position.
constexpr uint64_t kTokenBytes = 3 * 4;

std::string model_path(const std::string& name = "llama3") {
  return test::source_dir() / "tests/language/fixtures" / name;
}

std::vector<float> expected_logits(const std::string& name = "llama3") {
  language::Model model = language::Model::load(test::context(), model_path(name));
  test::warm_up(model);
  return test::logits_after(model, {11});
}

struct Decoding : test::MeteredDevice {
  /// Of the eleventh token.
  Meter token_cost(const Context& context, const std::string& name = "llama3") {
    language::Model model = language::Model::load(context, model_path(name));
    test::warm_up(model);
    return cost_of([&] { logits = test::logits_after(model, {11}); });
  }

  std::vector<float> logits;
};

}  // namespace decoding_test

BOOST_FIXTURE_TEST_SUITE(decoding_test, Decoding)

BOOST_AUTO_TEST_CASE(a_token_costs_itself_its_logits_and_one_wait) {
  for (const std::string name : {"llama3", "llama3.gguf", "gemma2", "qwen3.gguf"}) {
    const Meter cost = token_cost(open(), name);
    BOOST_TEST(cost.uploaded_bytes == kTokenBytes, name << ": " << cost.uploaded_bytes);
    BOOST_TEST(cost.downloaded_bytes == logits.size() * sizeof(float));
    BOOST_TEST(cost.allocations == 0U);
    BOOST_TEST(cost.waits == 1U);
    BOOST_TEST(logits == expected_logits(name));
  }
}

BOOST_AUTO_TEST_CASE(a_device_that_declines_strides_moves_no_more) {
  const Meter cost = token_cost(open({{"contiguous", ""}}));
  BOOST_TEST(cost.uploaded_bytes + cost.downloaded_bytes == kTokenBytes + kLogitBytes);
  BOOST_TEST(cost.waits == 1U);
  BOOST_TEST(logits == expected_logits());
}

BOOST_AUTO_TEST_CASE(attention_that_falls_back_fetches_live_keys_only) {
  const Context context = open({{"lacks", " attention softmax "}});
  const Meter cost = token_cost(context);
  BOOST_TEST(cost.downloaded_bytes == kLogitBytes + kLayers * (kQueryBytes + 2 * 11 * kKeyBytes));
  BOOST_TEST(cost.uploaded_bytes == kTokenBytes + kLayers * kQueryBytes);
  BOOST_TEST(test::statistics(context, "attention", "reference").fallbacks == 4 * kLayers);
  BOOST_TEST(logits == expected_logits());
}

BOOST_AUTO_TEST_CASE(ops_are_decomposed_on_the_device_before_they_fall_back) {
  const Context context = open({{"lacks", " attention silu rms_norm linear "}});
  const Meter cost = token_cost(context);
  BOOST_TEST(cost.uploaded_bytes + cost.downloaded_bytes == kTokenBytes + kLogitBytes);
  BOOST_TEST(cost.waits == 1U);
  for (const OpStatistics& op : context.op_statistics()) BOOST_TEST(op.backend == "device", op.op);
  const std::vector<float> expected = expected_logits();
  // The cache rounds to f16, which a last bit's difference can tip.
  for (size_t index = 0; index < expected.size(); ++index) {
    BOOST_TEST(std::abs(logits[index] - expected[index]) < 1e-2);
  }
}

BOOST_AUTO_TEST_CASE(a_plan_lists_what_the_run_then_sends_elsewhere) {
  const Context context = open({{"lacks", " rope silu "}});
  const std::vector<DeclinedCall> calls =
      language::declined_calls(context, model_path(), {.context_length = 9});
  BOOST_TEST(meter.kernels + meter.allocations == 0U);
  std::map<std::string, uint64_t> counts;
  for (const DeclinedCall& call : calls) {
    counts[call.op] += call.count;
    BOOST_TEST(call.backend == "device");
    BOOST_TEST(call.decomposed == (call.op == "silu"));
    BOOST_TEST(call.fallback == (call.op == "rope" ? "reference" : ""));
  }
  BOOST_TEST(counts.size() == 2U);
  BOOST_TEST(counts["silu"] == 2 * kLayers);

  language::Model model = language::Model::load(context, model_path());
  test::logits_after(model, {1, 2, 3, 4, 5, 6, 7, 8});
  test::logits_after(model, {9});
  BOOST_TEST(counts["rope"] == test::statistics(context, "rope", "reference").fallbacks);
}

BOOST_AUTO_TEST_SUITE_END()
