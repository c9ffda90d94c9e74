#include "fixtures.hpp"
#include "whisper/window_decoder.hpp"

using namespace ferrule;
using namespace ferrule::test;
using speech::Transcriber;

namespace whisper_test {

/// What follows the prompt, without the end token.
Tokens expected_tokens(const std::string& name, int prompt) {
  const Tokens all = fixture_json("whisper.json")[name];
  return {all.begin() + prompt, all.end() - 1};
}

Transcriber load(const std::string& folder = fixture("whisper")) {
  return Transcriber::load(context("highway"), folder);
}

}  // namespace whisper_test

BOOST_AUTO_TEST_SUITE(whisper_test)

BOOST_AUTO_TEST_CASE(features_logits_and_tokens_are_those_of_transformers) {
  const std::string folder = fixture("whisper");
  const speech::Recording recording = syllables();
  for (const char* backend : kComputingBackends) {
    BOOST_TEST_INFO_SCOPE(backend);
    const Context on = context(backend);
    const TensorFile expected = read_safetensors(on, fixture("whisper.safetensors"));
    const nn::Layer network = speech::load_whisper(on, folder);
    BOOST_TEST(on.memory_statistics().materialized_placeholders == 0);
    const auto& model = network.as<speech::Whisper>();

    const Tensor log_mel = model.encoder().log_mel()({recording, 0, recording.size()});
    const Tensor features = speech::LogMel::features(log_mel, amax(log_mel));
    BOOST_TEST(largest_difference(features.slice(0, 0, 400, 7), expected.tensor("features")) <
               1e-3);

    const Tokens all = fixture_json("whisper.json")["plain"];
    auto caches = model.decoder().attend_to(model.encoder().encode(features));
    model.decoder().feed({all.begin(), all.begin() + 4}, caches);
    const Tensor logits = model.decoder().feed({all.begin() + 4, all.begin() + 9}, caches);
    BOOST_TEST(largest_difference(logits, expected.tensor("logits")) < 1e-3);

    const speech::WhisperVocabulary vocabulary(folder, model.decoder().vocabulary_size());
    speech::WindowDecoder decoder(folder, model, vocabulary, log_mel);
    BOOST_CHECK(decoder.decode(decoder.language(), false, false).tokens ==
                expected_tokens("plain", 4));
    BOOST_CHECK(decoder.decode("fr", true, false).tokens == expected_tokens("translated", 4));
    BOOST_CHECK(decoder.decode(decoder.language(), false, true).tokens ==
                expected_tokens("timestamps", 3));
  }
}

BOOST_AUTO_TEST_CASE(a_short_recording_is_one_segment) {
  const Json expected = fixture_json("whisper.json");
  const speech::Transcript transcript = load().transcribe(syllables());
  BOOST_TEST(transcript.text == expected["text"].get<std::string>());
  BOOST_TEST(transcript.language == expected["language"].get<std::string>());
  BOOST_REQUIRE_EQUAL(transcript.segments.size(), 1);
  BOOST_TEST(transcript.segments[0].end == 3.3);
  BOOST_CHECK(load()
                  .transcribe(syllables(), {.language = "French", .translate = true})
                  .segments.at(0)
                  .tokens == expected_tokens("translated", 4));
}

BOOST_AUTO_TEST_CASE(segments_of_a_long_recording_lie_in_order_where_its_sound_is) {
  const Samples voice = samples_of(syllables());
  const speech::Recording recording(joined({hiss(11, 1e-3F), voice, voice, hiss(9, 1e-3F)}),
                                    16'000);
  std::string streamed;
  std::vector<double> progress;
  const speech::Transcript transcript = load().transcribe(
      recording,
      {.on_segment = [&](const speech::Segment&, std::string_view added) { streamed += added; },
       .on_progress = [&](double seconds) { progress.push_back(seconds); }});
  BOOST_TEST(streamed == transcript.text);
  BOOST_CHECK(std::ranges::is_sorted(progress) && progress.back() == recording.seconds());
  BOOST_REQUIRE(transcript.segments.size() >= 2);
  double last = 10;
  for (const speech::Segment& segment : transcript.segments) {
    BOOST_TEST(segment.start >= last - 0.3);
    BOOST_TEST(segment.end >= segment.start);
    last = segment.end;
  }
  BOOST_TEST(last < 18.6);
}

BOOST_AUTO_TEST_CASE(silence_has_no_words) {
  for (const Samples& samples : {Samples(1), Samples(150'000), hiss(3, 0.1F)}) {
    const speech::Transcript transcript = load().transcribe({samples, 16'000});
    BOOST_CHECK(transcript.text.empty() && transcript.segments.empty() &&
                transcript.language.empty());
  }
}

BOOST_AUTO_TEST_CASE(a_text_that_does_not_end_is_noted) {
  const EditedModel model("whisper");
  model.with("generation_config.json", "/suppress_tokens", Json::array({27}));
  BOOST_TEST(load(model.path()).transcribe(syllables()).unfinished_at.size() == 1);
}

BOOST_AUTO_TEST_CASE(the_folder_may_settle_the_language) {
  const EditedModel model("whisper");
  const std::string file = "generation_config.json";
  BOOST_TEST(load(model.with(file, "/language", "<|fr|>")).transcribe(syllables()).language ==
             "fr");
  const Transcriber english = load(model.with(file, "/is_multilingual", false));
  CHECK_ERROR(InputError, english.check({.language = "de"}), "this model takes en");
  CHECK_ERROR(InputError, english.check({.translate = true}), "it cannot translate");
}

BOOST_AUTO_TEST_CASE(settings_that_do_not_fit_are_named) {
  const auto with = [](const std::string& pointer, const Json& value) {
    load(EditedModel("whisper").with("config.json", pointer, value));
  };
  CHECK_ERROR(InputError, with("/decoder_layers", 1), "is unused");
  CHECK_ERROR(InputError, with("/encoder_layers", 3), "is missing");
  CHECK_ERROR(InputError, with("/num_mel_bins", 128), "of the shape [16, 128, 3]");
  CHECK_ERROR(InputError, with("/encoder_attention_heads", 5), "does not divide");
  CHECK_ERROR(InputError, with("/d_model", "wide"), "\"d_model\" is \"wide\"");
  CHECK_ERROR(InputError, with("/activation_function", "mish"), "\"mish\"");
  const EditedModel model("whisper");
  model.write("preprocessor_config.json", R"({"sampling_rate": 8000})");
  CHECK_ERROR(InputError, load(model.path()), "\"sampling_rate\" is 8000");
}

BOOST_AUTO_TEST_CASE(subtitles_keep_text_as_text) {
  const speech::Segment segment{3599.9996, 3723.45, "a\n\n<i>b & {c} --> d"};
  BOOST_TEST(subtitle_cue(speech::SubtitleFormat::vtt, 7, segment) ==
             "01:00:00.000 --> 01:02:03.450\na  &lt;i&gt;b &amp; {c} --&gt; d\n\n");
  BOOST_TEST(subtitle_cue(speech::SubtitleFormat::srt, 7, segment) ==
             "7\n01:00:00,000 --> 01:02:03,450\na  <\u2060i>b & {\u2060c} --\u2060> d\n\n");
}

BOOST_AUTO_TEST_SUITE_END()
