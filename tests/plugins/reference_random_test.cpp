#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>

#include "raw_plugin.hpp"

namespace reference_random_test {

/// Philox4x32-10's published answer for a key and a counter of zeros. The other published vectors
/// have counters above 2^63, which no 64-bit element index reaches.
constexpr std::array<uint32_t, 4> kWordsOfZeros = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};

/// Uniform draws with this scale are the top 24 bits of their words.
constexpr double kWordScale = 0x1p24;

std::vector<float> draw(std::vector<uint32_t> key, size_t count, const FerruleRandomAttrs& attrs) {
  std::vector<float> values(count);
  const raw::Outcome outcome =
      raw::run(raw::load("reference"), FERRULE_OP_RANDOM, {raw::tensor(key, FERRULE_I32)},
               {raw::tensor(values, FERRULE_F32)}, raw::attributes(attrs));
  BOOST_TEST_REQUIRE(outcome.status == FERRULE_OK);
  return values;
}

void check_words(const std::vector<float>& values, const std::array<uint32_t, 4>& words) {
  for (size_t i = 0; i < words.size(); ++i)
    BOOST_TEST(values.at(i) == static_cast<float>(words[i] >> 8));
}

}  // namespace reference_random_test

BOOST_AUTO_TEST_SUITE(reference_random_test)

BOOST_AUTO_TEST_CASE(zeros_give_the_published_words) {
  check_words(draw({0, 0, 0, 0}, 4, {.scale = kWordScale}), kWordsOfZeros);
}

// The C++26 standard fixes the 10,000th word of std::philox4x32, whose default key is 20111115.
BOOST_AUTO_TEST_CASE(the_ten_thousandth_word_is_the_standards) {
  constexpr auto kExpected = static_cast<float>(1955073260 >> 8);
  BOOST_TEST(draw({20111115, 0, 0, 0}, 10000, {.scale = kWordScale}).back() == kExpected);
  BOOST_TEST(draw({20111115, 0, 0, 0}, 1, {.scale = kWordScale, .first_index = 9999})[0] ==
             kExpected);
}

// The words are those of PyTorch's at::philox_engine for this seed, subsequence and offset.
BOOST_AUTO_TEST_CASE(every_word_of_the_key_and_the_counter_counts) {
  check_words(draw({0xa4093822, 0x299f31d0, 0x13198a2e, 0x03707344}, 4,
                   {.scale = kWordScale, .first_index = 4 * 0x05a308d3243f6a88}),
              {0x2fe11a02, 0x572a2f27, 0x2f88763b, 0x78d5e325});
}

BOOST_AUTO_TEST_CASE(normal_draws_transform_pairs_of_words, *boost::unit_test::tolerance(1e-6)) {
  const std::vector<float> values = draw({0, 0, 0, 0}, 4, {.normal = 1, .offset = 5, .scale = 2});
  for (const size_t first : {0, 2}) {
    const double radius = std::sqrt(-2 * std::log(1 - (kWordsOfZeros[first] >> 8) / kWordScale));
    const double angle = 2 * std::numbers::pi * (kWordsOfZeros[first + 1] >> 8) / kWordScale;
    BOOST_TEST(double{values[first]} == 5 + 2 * radius * std::cos(angle));
    BOOST_TEST(double{values[first + 1]} == 5 + 2 * radius * std::sin(angle));
  }
}

BOOST_AUTO_TEST_SUITE_END()
