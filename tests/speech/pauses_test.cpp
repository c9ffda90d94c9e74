#include "listening/pauses.hpp"

#include "fixtures.hpp"
#include "listening/log_mel.hpp"

using namespace ferrule;
using namespace ferrule::test;

namespace pauses_test {

constexpr int64_t kSecond = 16'000;

speech::Pauses pauses_in(const Samples& samples) {
  static const speech::LogMel kLogMel(context("highway"), 80, 1'000);
  const speech::Recording recording(samples, kSecond);
  return {kLogMel({recording, 0, recording.size()}), recording.size()};
}

}  // namespace pauses_test

BOOST_AUTO_TEST_SUITE(pauses_test)

BOOST_AUTO_TEST_CASE(steady_sound_is_silence_at_any_level) {
  for (const Samples& samples : {Samples(1), Samples(8'000), hiss(10, 3e-5F), hiss(10, 0.9F),
                                 tone(50, 10), joined({Samples(3 * kSecond), hiss(3, 0.1F)})}) {
    BOOST_TEST(pauses_in(samples).sound_in(0, 10 * kSecond) == 0);
  }
}

BOOST_AUTO_TEST_CASE(faint_syllables_are_found_in_hiss) {
  Samples samples = hiss(10, 1e-4F);
  const Samples voice = samples_of(syllables());
  for (size_t index = 0; index < voice.size(); ++index)
    samples[4 * kSecond + index] += voice[index] / 10;
  const speech::Pauses pauses = pauses_in(samples);
  BOOST_TEST(pauses.sound_in(4 * kSecond, 8 * kSecond) >= 3 * kSecond);
  const auto [first, last] = pauses.trimmed(0, 10 * kSecond);
  BOOST_TEST(std::abs(first - 4 * kSecond) <= kSecond / 5);
  BOOST_TEST(std::abs(last - 73 * kSecond / 10) <= kSecond / 5);
}

BOOST_AUTO_TEST_CASE(the_quietest_place_is_the_gap) {
  const speech::Pauses pauses = pauses_in(joined({hiss(6, 0.5F), hiss(0.2, 0.01F), hiss(3, 0.5F)}));
  BOOST_TEST(pauses.quietest(kSecond, 9 * kSecond) == 61 * kSecond / 10);
  BOOST_TEST(pauses.quietest(kSecond, 5 * kSecond) <= 5 * kSecond);
}

BOOST_AUTO_TEST_SUITE_END()
