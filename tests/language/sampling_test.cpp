#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "ferrule/generation.hpp"
#include "support/errors.hpp"

using namespace ferrule;
using language::Sampler;
using language::SamplingOptions;

namespace sampling_test {

/// At temperature 1, the probabilities are 0.1, 0.4, 0.2 and 0.3.
const std::vector<float> kLogits{0, std::log(4.0F), std::log(2.0F), std::log(3.0F)};

void check_distribution(const SamplingOptions& options, const std::vector<float>& logits,
                        const std::map<Token, double>& wanted,
                        const std::vector<Token>& history = {}) {
  const auto candidates = Sampler(options).distribution(logits, history);
  BOOST_REQUIRE_EQUAL(candidates.size(), wanted.size());
  for (const auto& [token, probability] : candidates) {
    BOOST_REQUIRE(wanted.contains(token));
    BOOST_CHECK_SMALL(probability - wanted.at(token), 1e-6);
  }
}

std::vector<Token> draw(const SamplingOptions& options, const std::vector<float>& logits,
                        size_t count) {
  Sampler sampler(options);
  std::vector<Token> tokens(count);
  for (Token& token : tokens) token = sampler.sample(logits);
  return tokens;
}

}  // namespace sampling_test

BOOST_AUTO_TEST_SUITE(sampling_test)

BOOST_AUTO_TEST_CASE(is_greedy_by_default) {
  BOOST_TEST(draw({}, kLogits, 20) == std::vector<Token>(20, 1));
  BOOST_TEST(draw({.seed = 7}, {-INFINITY, -3, -2, -2}, 1)[0] == 2);
}

BOOST_AUTO_TEST_CASE(temperature_divides_the_logits) {
  check_distribution({.temperature = 1}, kLogits, {{0, 0.1}, {1, 0.4}, {2, 0.2}, {3, 0.3}});
  check_distribution({.temperature = 0.5}, kLogits,
                     {{0, 1 / 30.0}, {1, 16 / 30.0}, {2, 4 / 30.0}, {3, 9 / 30.0}});
  check_distribution({.temperature = 1e-300}, kLogits, {{1, 1}});
  check_distribution({.temperature = 1}, {3e38F, -3e38F, -INFINITY, 3e38F}, {{0, 0.5}, {3, 0.5}});
}

BOOST_AUTO_TEST_CASE(top_k_keeps_the_likeliest) {
  check_distribution({.temperature = 1, .top_k = 2}, kLogits, {{1, 4 / 7.0}, {3, 3 / 7.0}});
  check_distribution({.temperature = 1, .top_k = 9}, {0, 0}, {{0, 0.5}, {1, 0.5}});
  check_distribution({.temperature = 1, .top_k = 2}, {0, 1, 1, 1}, {{1, 0.5}, {2, 0.5}});
  check_distribution({.temperature = 1e300, .top_k = 1}, kLogits, {{1, 1}});
}

BOOST_AUTO_TEST_CASE(top_p_keeps_the_fewest_that_reach_it) {
  check_distribution({.temperature = 1, .top_p = 0}, kLogits, {{1, 1}});
  check_distribution({.temperature = 1e300, .top_p = 0}, kLogits, {{1, 1}});
  check_distribution({.temperature = 1, .top_p = 0.5}, {2, 2, 2, 2}, {{0, 0.5}, {1, 0.5}});
  check_distribution({.temperature = 1, .top_p = 0.69}, kLogits, {{1, 4 / 7.0}, {3, 3 / 7.0}});
  check_distribution({.temperature = 1, .top_p = 0.71}, kLogits,
                     {{1, 4 / 9.0}, {2, 2 / 9.0}, {3, 3 / 9.0}});
  // It sees the probabilities after top-k, and after the temperature.
  check_distribution({.temperature = 1, .top_k = 2, .top_p = 0.5}, kLogits, {{1, 1}});
  check_distribution({.temperature = 0.5, .top_p = 0.5}, kLogits, {{1, 1}});
}

BOOST_AUTO_TEST_CASE(min_p_keeps_those_near_the_likeliest) {
  check_distribution({.temperature = 1, .min_p = 0.51}, kLogits, {{1, 4 / 7.0}, {3, 3 / 7.0}});
  check_distribution({.temperature = 0.5, .min_p = 0.6}, kLogits, {{1, 1}});
  check_distribution({.temperature = 1, .min_p = 1}, {0, 1, 1}, {{1, 0.5}, {2, 0.5}});
}

BOOST_AUTO_TEST_CASE(the_penalty_falls_once_on_each_recent_token) {
  const auto best = [](const std::vector<float>& logits, const std::vector<Token>& history,
                       int64_t last_n = 0) {
    return Sampler({.repeat_penalty = 1.5, .repeat_last_n = last_n}).sample(logits, history);
  };
  BOOST_TEST(best({3, 2.1F}, {0}) == 1);
  BOOST_TEST(best({3, 1.9F}, {0, 0, 0}) == 0);
  BOOST_TEST(best({-2, -2.9F}, {0}) == 1);
  BOOST_TEST(best({3, 2.1F, 0}, {0, 2, 2}, 3) == 1);
  BOOST_TEST(best({3, 2.1F, 0}, {0, 2, 2}, 2) == 0);
  BOOST_TEST(best({3, 2.1F}, {language::Sequence::kEmbedding, 7}) == 0);
}

BOOST_AUTO_TEST_CASE(all_steps_together_equal_transformers_processors) {
  check_distribution(
      {.temperature = 0.7, .top_k = 6, .top_p = 0.97, .min_p = 0.15, .repeat_penalty = 1.3},
      {2, -0.5F, 1.5F, 0.3F, -2, 1.9F, 1, 0},
      {{0, 0.2527872}, {2, 0.2392724}, {5, 0.4237024}, {6, 0.0842381}}, {0, 1, 0, 6});
}

BOOST_AUTO_TEST_CASE(a_whole_vocabulary_gives_what_sorting_in_doubles_does) {
  for (const float spread : {0.01F, 1.0F, 4.0F, 30.0F}) {
    std::seed_seq seed{7};
    std::mt19937 random(seed);
    std::vector<float> logits(20003);
    for (float& logit : logits) logit = std::normal_distribution<float>(0, spread)(random);
    std::vector<Token> order(logits.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(),
                      [&](Token token) { return std::pair(logits[token], -token); });
    const auto weight = [&](Token token) {
      return std::exp((static_cast<double>(logits[token]) - logits[order[0]]) / 0.8);
    };
    double all = 0;
    for (const Token token : order) all += weight(token);

    std::map<Token, double> wanted;
    double kept = 0;
    for (size_t rank = 0; kept < 0.9 * all; ++rank)
      kept += wanted[order[rank]] = weight(order[rank]);
    for (auto& [token, probability] : wanted) probability /= kept;
    const SamplingOptions options{.temperature = 0.8, .top_p = 0.9};
    check_distribution(options, logits, wanted);

    // The first random number from seed 0, which a_seed_fixes_the_draws spells out.
    double remaining = 0x0.e220a8397b1dcdafp0;
    const auto drawn =
        std::ranges::find_if(wanted, [&](auto entry) { return (remaining -= entry.second) < 0; });
    BOOST_TEST(draw(options, logits, 1)[0] == drawn->first);
  }
}

BOOST_AUTO_TEST_CASE(draws_follow_the_distribution) {
  constexpr size_t kDraws = 20000;
  std::vector<double> shares(4);
  for (const Token token : draw({.temperature = 1}, kLogits, kDraws)) shares[token] += 1.0 / kDraws;
  // The largest standard deviation is 0.0035.
  const std::vector<double> wanted{0.1, 0.4, 0.2, 0.3};
  for (size_t token = 0; token < 4; ++token)
    BOOST_CHECK_SMALL(shares[token] - wanted[token], 0.014);
}

BOOST_AUTO_TEST_CASE(a_seed_fixes_the_draws) {
  // Among 256 equal logits, a draw is the first byte of SplitMix64's output. From seed 0, that
  // starts e220a8397b1dcdaf, 6e789e6aa1b965f4, 06c45d188009454f, f88bb8a8724c81ec.
  const std::vector<float> equal(256);
  const std::vector<Token> wanted{0xe2, 0x6e, 0x06, 0xf8};
  BOOST_TEST(draw({.temperature = 1}, equal, 4) == wanted);
  BOOST_TEST(draw({.temperature = 1, .seed = 1}, equal, 4) != wanted);
}

BOOST_AUTO_TEST_CASE(refuses_broken_logits_and_settings) {
  for (const double temperature : {0.0, 1.0}) {
    CHECK_ERROR(Error, draw({temperature}, {5, NAN, 1}, 1), "the logit of token 1 is NaN");
    CHECK_ERROR(Error, draw({temperature}, {INFINITY, 1}, 1), "the logit of token 0 is infinite");
    CHECK_ERROR(Error, draw({temperature}, {-INFINITY}, 1), "every logit is -infinity");
    CHECK_ERROR(InputError, draw({temperature}, {}, 1), "there are no logits");
  }
  CHECK_ERROR(InputError, draw({.temperature = -1}, kLogits, 1), "temperature must be");
  CHECK_ERROR(InputError, draw({.temperature = NAN}, kLogits, 1), "temperature must be");
  CHECK_ERROR(InputError, draw({.top_k = -1}, kLogits, 1), "top_k must be");
  CHECK_ERROR(InputError, draw({.top_p = 1.5}, kLogits, 1), "top_p must be");
  CHECK_ERROR(InputError, draw({.min_p = NAN}, kLogits, 1), "min_p must be");
  CHECK_ERROR(InputError, draw({.repeat_penalty = 0}, kLogits, 1), "repeat_penalty must be");
  CHECK_ERROR(InputError, draw({.repeat_last_n = -1}, kLogits, 1), "repeat_last_n must be");
}

BOOST_AUTO_TEST_SUITE_END()
