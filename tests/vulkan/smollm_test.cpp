// SmolLM2-135M-Instruct, against highway.
#include "models/smollm.hpp"

#include "device/metered.hpp"
#include "ferrule/conformance.hpp"
#include "ferrule/placement.hpp"
#include "vulkan/machine.hpp"

using namespace ferrule;

namespace smollm_test {

/// "The capital of France is"
const std::vector<int32_t> kPrompt{504, 3575, 282, 4649, 314};
const std::string kQuantized = std::string(test::kSmolFolder) + "-Q4_K_M.gguf";

language::Model load(const Context& context, const std::string& path) {
  return language::Model::load(context, path, {.context_length = 64});
}

int32_t likeliest(const std::vector<float>& logits) {
  return static_cast<int32_t>(std::ranges::max_element(logits) - logits.begin());
}

std::vector<int32_t> greedy_tokens(language::Model model) {
  std::vector<int32_t> tokens{likeliest(test::logits_after(model, kPrompt))};
  while (tokens.size() < 8) tokens.push_back(likeliest(test::logits_after(model, {tokens.back()})));
  return tokens;
}

/// After the prompt and after one more token.
std::vector<float> some_logits(language::Model model) {
  std::vector<float> logits = test::logits_after(model, kPrompt);
  std::ranges::copy(test::logits_after(model, {7042}), std::back_inserter(logits));
  return logits;
}

double distance(const std::vector<float>& a, const std::vector<float>& b) {
  double squares = 0;
  for (size_t i = 0; i < a.size(); ++i) squares += std::pow(a[i] - b.at(i), 2);
  return std::sqrt(squares / static_cast<double>(a.size()));
}

language::Model checked_split(language::Model model, bool is_split) {
  const language::Placement& placement = placement_of(model).value();
  BOOST_TEST_MESSAGE(placement.device_layers << " layers are on the device");
  BOOST_TEST(placement.is_split() == is_split);
  BOOST_TEST(placement.device_layers > 0);
  return model;
}

}  // namespace smollm_test

BOOST_FIXTURE_TEST_SUITE(smollm_test, test::Machine)

BOOST_AUTO_TEST_CASE(greedy_tokens_equal_those_of_highway) {
  const auto wanted = greedy_tokens(load(test::context("highway"), test::kSmolFolder));
  BOOST_TEST(greedy_tokens(checked_split(load(open(), test::kSmolFolder), false)) == wanted);
  BOOST_TEST(greedy_tokens(checked_split(load(open({{"memory", "64M"}}), test::kSmolFolder),
                                         true)) == wanted);
}

// Both backends may round activations to 8 bits, which the reference does not.
BOOST_AUTO_TEST_CASE(q4_k_m_is_about_as_near_the_reference_as_highway_is) {
  const auto exact = some_logits(load(test::context("reference"), kQuantized));
  const double highway = distance(some_logits(load(test::context("highway"), kQuantized)), exact);
  for (const bool is_split : {false, true}) {
    const Context context = open({{"memory", is_split ? "32M" : "1G"}});
    const double ours =
        distance(some_logits(checked_split(load(context, kQuantized), is_split)), exact);
    BOOST_TEST_MESSAGE("logits are off by " << ours << ", and highway's by " << highway);
    BOOST_TEST(ours <= 2 * highway);
  }
}

BOOST_AUTO_TEST_CASE(each_call_of_q4_k_m_keeps_its_bounds) {
  const Context context = open();
  conformance::verify(context);
  BOOST_CHECK_NO_THROW(some_logits(load(context, kQuantized)));
}

BOOST_AUTO_TEST_CASE(a_token_takes_four_submissions_at_most_and_one_wait) {
  for (const bool is_discrete : {false, true}) {
    if (is_discrete) use_discrete_card();
    language::Model model = load(open(), kQuantized);
    test::logits_after(model, {504});
    const auto cost = cost_of([&] { test::logits_after(model, {3575}); });
    BOOST_TEST_MESSAGE(cost.submissions << " submissions, " << cost.waits << " waits, "
                                        << cost.barriers << " barriers");
    BOOST_TEST(cost.submissions <= 4);
    BOOST_TEST(cost.waits == 1);
  }
}

BOOST_AUTO_TEST_SUITE_END()
