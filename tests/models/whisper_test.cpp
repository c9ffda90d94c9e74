#include <soxr.h>

#include <map>

#include "base/json.hpp"
#include "librivox.hpp"
#include "speech/sounds.hpp"
#include "support/files.hpp"

using namespace ferrule;
using namespace ferrule::test;

namespace whisper_test {

constexpr Token kFirstTimestamp = 50364;

/// From tools/fixtures/make_whisper_tokens.py.
std::vector<std::vector<Token>> expected_tokens(const std::string& name) {
  return Json::parse(read_file(source_dir() / "tests/models/whisper_tokens.json"))[name];
}

Samples at_44100(const speech::Recording& clip) {
  const Samples samples = clip.read(0, clip.size());
  Samples resampled(samples.size() * 441 / 160);
  BOOST_REQUIRE(soxr_oneshot(16'000, 44'100, 1, samples.data(), samples.size(), nullptr,
                             resampled.data(), resampled.size(), nullptr, nullptr, nullptr,
                             nullptr) == nullptr);
  return resampled;
}

std::string words_of(const std::string& text) {
  std::string words = ascii_lower(text);
  std::erase_if(words, [](char letter) { return letter != ' ' && !is_ascii_alphanumeric(letter); });
  return words;
}

}  // namespace whisper_test

BOOST_AUTO_TEST_SUITE(whisper_test)

BOOST_AUTO_TEST_CASE(greedy_tokens_are_those_of_transformers) {
  const TempDir folder;
  for (const std::string size : {"tiny", "small"}) {
    const speech::Transcriber model = whisper(size);
    const auto expected = expected_tokens(size);
    for (size_t index = 0; const speech::Recording& clip : librivox_clips()) {
      const speech::Transcript transcript = model.transcribe(clip);
      BOOST_TEST_INFO_SCOPE(size << ": " << transcript.text);
      BOOST_TEST(transcript.language == "en");
      BOOST_CHECK(transcript.segments.at(0).tokens == expected.at(index++));
      const std::string stereo = write_sound(folder.path() / "stereo.wav", at_44100(clip), 44'100,
                                             SF_FORMAT_WAV | SF_FORMAT_PCM_16, 2);
      BOOST_TEST(words_of(model.transcribe(speech::Recording::open(stereo)).text) ==
                 words_of(transcript.text));
    }
  }
}

BOOST_AUTO_TEST_CASE(timestamps_are_those_of_transformers) {
  const speech::Transcriber model = whisper("tiny");
  const auto expected = expected_tokens("tiny_with_timestamps");
  const auto time = [](double seconds) {
    return kFirstTimestamp + static_cast<Token>(std::lround(seconds * 50));
  };
  for (size_t index = 0; const speech::Recording& clip : librivox_clips()) {
    std::vector<Token> tokens;
    for (const speech::Segment& segment : model.transcribe(clip, {.timestamps = true}).segments) {
      tokens.push_back(time(segment.start));
      tokens.insert(tokens.end(), segment.tokens.begin(), segment.tokens.end());
      tokens.push_back(time(segment.end));
    }
    BOOST_TEST(tokens == expected.at(index++), boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(ten_minutes_lose_and_repeat_no_sentence) {
  const auto clips = librivox_clips();
  Samples samples;
  std::vector<std::string_view> said;
  for (size_t count = 0; samples.size() < 600 * 16'000; ++count) {
    // The gaps vary, so that a window ends at every place in a sentence.
    const size_t index = count % clips.size();
    std::ranges::copy(clips[index].read(0, clips[index].size()), std::back_inserter(samples));
    samples.resize(samples.size() + count % 7 * 1'500);
    said.insert(said.end(), kClipWords[index].begin(), kClipWords[index].end());
  }
  const std::string text = words_of(whisper("tiny").transcribe({samples, 16'000}).text);
  std::map<size_t, std::string_view> found;
  for (const std::string_view words : std::span(said).first(2 * clips.size())) {
    for (size_t at = 0; (at = text.find(words, at)) != text.npos; ++at) found[at] = words;
  }
  std::vector<std::string_view> heard;
  heard.reserve(found.size());
  for (const auto& [place, words] : found) heard.push_back(words);
  BOOST_TEST(heard == said, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(no_segment_spans_a_long_pause) {
  const speech::Recording clip = librivox_clips()[1];
  const Samples said = clip.read(0, clip.size());
  const speech::Recording twice(joined({said, Samples(240'000), said}), 16'000);
  const auto segments = whisper("tiny").transcribe(twice, {.timestamps = true}).segments;
  BOOST_TEST_REQUIRE(segments.size() == 2U);
  BOOST_TEST(segments[0].end < clip.seconds() + 0.5);
  // Its window starts half a second before the first sound.
  BOOST_TEST(segments[1].start > clip.seconds() + 14);
}

BOOST_AUTO_TEST_CASE(breath_and_room_noise_are_no_words) {
  const speech::Transcriber model = whisper("tiny");
  for (const speech::Recording& clip : librivox_clips()) {
    const Samples room =
        joined({clip.read(clip.size() - 2'500, 2'500), Samples(9'000), clip.read(0, 2'500)});
    BOOST_TEST(model.transcribe({joined(std::vector(20, room)), 16'000}).text == "");
  }
}

BOOST_AUTO_TEST_SUITE_END()
