// SmolLM2-135M-Instruct from its folder.
// tools/fixtures/make_smollm_tokens.py wrote transformers' tokens.

#include "smollm.hpp"

#include "support/files.hpp"
#include "support/logits.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(smollm_test)

BOOST_AUTO_TEST_CASE(greedy_tokens_equal_those_of_transformers) {
  constexpr int64_t kSteps = 32;
  const Context context = test::context("highway");
  language::Model model = language::Model::load(context, test::kSmolFolder);
  BOOST_TEST(context.memory_statistics().materialized_placeholders == 0);

  const Tensor expected = read_npy(context, test::source_dir() / "tests/models/smollm_tokens.npy");
  Tensor next = expected.slice(0, 0, expected.shape()[0] - kSteps);
  std::vector<int32_t> tokens = next.to_vector<int32_t>();
  for (int64_t step = 0; step < kSteps; ++step) {
    next = argmax(model.feed(next), -1);
    tokens.push_back(next.to_vector<int32_t>().at(0));
  }
  BOOST_TEST(tokens == expected.to_vector<int32_t>(), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(answers_a_question) { test::check_chat_answer(test::kSmolFolder); }

BOOST_AUTO_TEST_SUITE_END()
