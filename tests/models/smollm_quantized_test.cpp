// SmolLM2-135M-Instruct as a Q4_K_M file, which quantize.sh makes with llama.cpp.

#include "smollm.hpp"

using namespace ferrule;

BOOST_AUTO_TEST_SUITE(smollm_quantized_test)

BOOST_AUTO_TEST_CASE(answers_a_question) {
  test::check_chat_answer(std::string(test::kSmolFolder) + "-Q4_K_M.gguf");
}

BOOST_AUTO_TEST_SUITE_END()
