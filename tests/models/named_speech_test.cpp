// Checks on the real folder of Voxtral, Voxtral TTS or Whisper that $FERRULE_TEST_MODEL names.

#include <cstdlib>
#include <iostream>

#include "librivox.hpp"

using namespace ferrule;
using namespace ferrule::test;

namespace named_speech_test {

std::string named_folder() {
  const char* path = std::getenv("FERRULE_TEST_MODEL");
  return path != nullptr ? path : "";
}

bool names_speech_model(boost::unit_test::test_unit_id /*test*/) {
  if (speech::kind_of(named_folder()) != speech::ModelKind::other) return true;
  std::cout << "skipped: FERRULE_TEST_MODEL names no speech model\n";
  return false;
}

void check_words(const speech::Transcript& transcript) {
  for (const std::string_view words : kClipWords[1]) {
    BOOST_TEST(ascii_lower(transcript.text).find(words) != std::string::npos,
               '"' << words << "\" is in \"" << transcript.text << '"');
  }
}

}  // namespace named_speech_test

BOOST_AUTO_TEST_SUITE(named_speech_test)

BOOST_AUTO_TEST_CASE(loads_unread_and_gets_the_words_right,
                     *boost::unit_test::precondition(names_speech_model)) {
  const Context on = context("highway");
  if (speech::kind_of(named_folder()) != speech::ModelKind::voxtral_tts) {
    const auto transcriber = speech::Transcriber::load(on, named_folder());
    BOOST_TEST(on.memory_statistics().materialized_placeholders == 0);
    return check_words(transcriber.transcribe(librivox_clips()[1], {.language = "en"}));
  }
  const auto speaker = speech::Speaker::load(on, named_folder());
  BOOST_TEST(on.memory_statistics().materialized_placeholders == 0);
  const speech::Speech said = speaker.speak("He was not a young man.", {.max_frames = 125});
  BOOST_TEST(said.finished);
  check_words(whisper("tiny").transcribe({said.samples, speaker.sample_rate()}));
}

BOOST_AUTO_TEST_SUITE_END()
