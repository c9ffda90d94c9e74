// Chats with default settings. These prompts played no part in choosing them.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "smollm.hpp"

using namespace ferrule;

namespace smollm_chat_test {

constexpr double kLoopShare = 0.25;

/// The share of the last 200 runs of eight tokens that have occurred before.
double repeated_share(const std::vector<int>& tokens) {
  constexpr int64_t kRun = 8;
  const int64_t runs = std::ssize(tokens) - kRun + 1;
  const int64_t judged = std::clamp<int64_t>(runs, 1, 200);
  std::set<std::vector<int>> seen;
  double repeated = 0;
  for (int64_t start = 0; start < runs; ++start) {
    const bool is_new = seen.emplace(tokens.begin() + start, tokens.begin() + start + kRun).second;
    if (!is_new && start >= runs - judged) ++repeated;
  }
  return repeated / static_cast<double>(judged);
}

void check_answers(const std::string& model) {
  for (const char* prompt :
       {"Why is the sky blue?", "Give me three ideas for a birthday present.",
        "Write a short story about a robot.", "How do I boil an egg?",
        "Explain photosynthesis to a child.", "What should I see in Tokyo?",
        "Write a haiku about the sea.", "What are the benefits of exercise?"}) {
    const test::Outcome outcome = test::run_ferrule(
        {"generate", model, "--chat", "--prompt", prompt, "--max-tokens", "600", "--json"});
    BOOST_TEST_REQUIRE(outcome.status == 0, outcome.err);
    const auto answer = nlohmann::json::parse(outcome.out);
    const std::vector<int> tokens = answer.at("tokens");
    const double share = repeated_share(tokens);
    BOOST_TEST_MESSAGE(prompt << ' ' << answer.at("stop_reason") << " after " << tokens.size()
                              << " tokens, with a repeated share of " << share);
    BOOST_TEST(tokens.size() > 5);
    BOOST_TEST((answer.at("stop_reason") == "end_token" || share < kLoopShare), answer.at("text"));
  }
}

}  // namespace smollm_chat_test

BOOST_AUTO_TEST_SUITE(smollm_chat_test)

BOOST_AUTO_TEST_CASE(a_loop_would_be_seen) {
  std::vector<int> tokens(600);
  for (int at = 0; at < 600; ++at) tokens[at] = at % 500;
  BOOST_TEST(repeated_share(tokens) > kLoopShare);
  tokens.resize(500);
  BOOST_TEST(repeated_share(tokens) == 0);
}

BOOST_AUTO_TEST_CASE(the_folders_answers_end_or_do_not_loop) { check_answers(test::kSmolFolder); }

BOOST_AUTO_TEST_CASE(the_gguf_files_answers_end_or_do_not_loop) {
  check_answers(std::string(test::kSmolFolder) + "-Q4_K_M.gguf");
}

BOOST_AUTO_TEST_SUITE_END()
