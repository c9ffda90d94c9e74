#pragma once

#include <boost/test/unit_test.hpp>
#include <string>

#include "cli/run.hpp"

namespace ferrule::test {

inline constexpr const char* kSmolFolder =
    FERRULE_MODEL_CACHE "/HuggingFaceTB/SmolLM2-135M-Instruct";

/// The answer names Paris, shows none of the chat format, and ends by itself.
inline void check_chat_answer(const std::string& model) {
  const Outcome outcome =
      run_ferrule({"generate", model, "--chat", "--prompt", "What is the capital of France?",
                   "--temperature", "0", "--max-tokens", "400"});
  BOOST_TEST_MESSAGE(outcome.out);
  BOOST_TEST_REQUIRE(outcome.status == 0, outcome.err);
  check_contains(outcome.out, "Paris");
  BOOST_TEST(outcome.out.find("<|") == std::string::npos);
  BOOST_TEST(outcome.out.size() < 1000, outcome.out);
}

}  // namespace ferrule::test
