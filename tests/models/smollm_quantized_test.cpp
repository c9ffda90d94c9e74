// SmolLM2-135M-Instruct as Q4_K_M and IQ4_XS files, which quantize.sh makes with llama.cpp.

#include "smollm.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(smollm_quantized_test)

BOOST_AUTO_TEST_CASE(answers_a_question) {
  test::check_chat_answer(std::string(test::kSmolFolder) + "-Q4_K_M.gguf");
}

// Rows of 576 are no multiple of 256, so most of this file is IQ4_NL. Most ffn_down are IQ4_XS.
// llama.cpp's answer opens the same way. Later, greedy decoding loops on this file in both.
BOOST_AUTO_TEST_CASE(answers_in_iq4_xs) {
  const test::Outcome outcome = test::run_ferrule(
      {"generate", std::string(test::kSmolFolder) + "-IQ4_XS.gguf", "--chat", "--prompt",
       "What is the capital of France?", "--temperature", "0", "--max-tokens", "16"});
  BOOST_TEST_REQUIRE(outcome.status == 0, outcome.err);
  BOOST_TEST(outcome.out.starts_with("The capital of France is Paris."), outcome.out);
}

BOOST_AUTO_TEST_SUITE_END()
