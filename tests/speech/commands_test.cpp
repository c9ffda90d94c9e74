#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::test;

namespace commands_test {

struct Paths : TempDir {
  std::string whisper = fixture("whisper");
  std::string voxtral = fixture("voxtral");
  std::string tts = fixture("voxtral_tts");
  std::string llama = source_dir() / "tests/language/fixtures/llama3";
  std::string sound = fixture("syllables.flac");
  std::string text = fixture_json("whisper.json")["text"];
  std::string out = path() / "said.wav";
};

}  // namespace commands_test

BOOST_FIXTURE_TEST_SUITE(commands_test, Paths)

BOOST_AUTO_TEST_CASE(transcribe_prints_a_line_for_each_recording) {
  const std::string quiet = write_sound(path() / "quiet.wav", Samples(9'000));
  const Outcome outcome =
      pipe_to_ferrule({"transcribe", whisper, sound, quiet, "-"}, read_file(sound));
  BOOST_TEST(outcome.status == 0);
  BOOST_TEST(outcome.out == text + "\n\n" + text + "\n");
  check_contains(outcome.err, "quiet.wav has no speech");

  const Json json = run_json({"transcribe", whisper, sound});
  BOOST_CHECK(json["file"] == sound && json["text"] == text && json["language"] == "de");
  BOOST_CHECK(json["segments"][0]["end"] == 3.3 && json["duration"] == 3.3);
}

// transformers' first segment lies between the timestamps 25 and 77, of 20 ms each.
BOOST_AUTO_TEST_CASE(transcribe_writes_subtitles) {
  const auto printed = [&](const std::string& flag) {
    return run_ferrule({"transcribe", whisper, sound, flag}).out;
  };
  BOOST_TEST(printed("--format=srt").starts_with("1\n00:00:00,500 --> 00:00:01,540\nme me "));
  check_contains(printed("--format=srt"), "\n\n2\n00:00:0");
  BOOST_TEST(
      printed("--format=vtt").starts_with("WEBVTT\n\n00:00:00.500 --> 00:00:01.540\nme me "));
  BOOST_TEST(printed("--timestamps").starts_with("[00:00:00.500 --> 00:00:01.540] me me "));
  check_refused({"transcribe", whisper, sound, sound, "--format", "srt"}, "for one recording");
}

BOOST_AUTO_TEST_CASE(a_bad_recording_does_not_stop_the_others) {
  const Outcome outcome = run_ferrule({"transcribe", whisper, write("empty.wav", ""), sound});
  BOOST_TEST(outcome.status == 2);
  BOOST_TEST(outcome.out == "\n" + text + "\n");
  check_contains(outcome.err, "empty.wav: it is empty");
}

BOOST_AUTO_TEST_CASE(generate_answers_about_a_recording) {
  const Json expected = fixture_json("voxtral.json");
  const std::string question = "Who holds the [AUDIO]?";
  const std::vector<std::string> chat{"generate",       voxtral,       "--chat",
                                      "--audio",        sound,         "--temperature=0",
                                      "--max-tokens=8", "--cache=f32", "--json"};
  std::istringstream lines(pipe_to_ferrule(chat, question + "\nWhy?\n").out);
  for (const char* name : {"answer", "second_answer"}) {
    Json answer;
    lines >> answer;
    BOOST_CHECK(answer["tokens"] == expected[name]);
  }
  BOOST_CHECK(run_json({"tokenize", voxtral, question, "--chat", "--audio", sound})["tokens"] ==
              expected["question"]);
  check_refused({"generate", voxtral, "--prompt=a", "--audio", sound}, "--audio needs --chat");
  check_refused({"generate", voxtral, "--chat", "--audio", sound, "--context=40"},
                "it takes 50 tokens");
  check_refused({"generate", voxtral, "--chat", "--prompt=a", "--audio", sound, "--system=b"},
                "no system prompt in a chat with audio");
}

BOOST_AUTO_TEST_CASE(speak_writes_a_file_and_replaces_only_audio) {
  const std::vector<std::string> speak{"speak",
                                       tts,
                                       "The ferrule holds the [AUDIO] handle.",
                                       "--out",
                                       out,
                                       "--voice=fr_female",
                                       "--noise",
                                       fixture("noise.npy")};
  const Samples expected = read_npy(context(), fixture("fr_female.npy")).to_vector();
  for (int run = 0; run < 2; ++run) BOOST_CHECK(run_json(speak)["finished"] == true);
  SF_INFO info{};
  SNDFILE* file = sf_open(out.c_str(), SFM_READ, &info);
  Samples got(info.frames);
  sf_read_float(file, got.data(), info.frames);
  sf_close(file);
  BOOST_TEST(info.samplerate == 24'000);
  BOOST_REQUIRE_EQUAL(got.size(), expected.size());
  for (size_t index = 0; index < got.size(); ++index)
    BOOST_REQUIRE(std::abs(got[index] - expected[index]) < 1e-4);

  const std::string earlier = read_file(out);
  check_refused({"speak", tts, "a", "--out", out, "--voice=nobody"}, "unknown voice \"nobody\"");
  BOOST_CHECK(read_file(out) == earlier);
  check_refused({"speak", tts, "a", "--out", write("notes.wav", "my notes")}, "is not audio");
  check_refused({"speak", tts, "--out", out}, "give either a TEXT or --text-file");
}

BOOST_AUTO_TEST_CASE(a_model_of_the_wrong_kind_is_named) {
  check_refused({"transcribe", tts, sound}, "this is Voxtral TTS, which only speaks");
  check_refused({"transcribe", llama, sound}, "this model's type is \"llama\"");
  check_refused({"transcribe", sound, sound}, "this is a file");
  std::filesystem::create_symlink("nowhere", path() / "link");
  check_refused({"transcribe", path() / "link", sound}, "this is a link to nothing");
  check_refused({"transcribe", whisper, sound, "--language=klingon"},
                "unknown language \"klingon\"");
  check_refused({"speak", whisper, "a", "--out", out}, "this is Whisper");
  check_refused({"speak", voxtral, "a", "--out", out}, "does not speak");
  check_refused({"generate", whisper, "--prompt=a"}, "use `ferrule transcribe`");
  check_refused({"generate", tts, "--prompt=a"}, "use `ferrule speak`");
  check_refused({"generate", llama, "--chat", "--audio", sound},
                "a Hugging Face folder of Voxtral");
}

BOOST_AUTO_TEST_CASE(plan_takes_each_kind) {
  for (const std::string name : {"whisper", "voxtral", "voxtral_tts"}) {
    const Json plan = run_json({"plan", fixture(name), "--backend=highway"});
    BOOST_CHECK(plan["family"] == name && plan["declined"].empty());
    BOOST_CHECK(plan["weight_bytes"] >= 2 * plan["parameters"].get<int64_t>());
    BOOST_CHECK(plan["peak_bytes"] >
                plan["weight_bytes"].get<int64_t>() + plan["cache_bytes"].get<int64_t>());
  }
}

BOOST_AUTO_TEST_SUITE_END()
