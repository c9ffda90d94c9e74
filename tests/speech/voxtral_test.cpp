#include "ferrule/finetune.hpp"
#include "ferrule/generation.hpp"
#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::test;

namespace voxtral_test {

Tokens expected(const std::string& name) { return fixture_json("voxtral.json")[name]; }

struct Listening {
  explicit Listening(const std::string& backend = "highway", int64_t length = 0)
      : on(context(backend)),
        encoder(speech::AudioEncoder::load(on, fixture("voxtral"))),
        model(language::Model::load(on, fixture("voxtral"),
                                    {.context_length = length, .cache_dtype = DType::f32})) {}

  Context on;
  speech::AudioEncoder encoder;
  language::Model model;
  Tokenizer tokenizer = Tokenizer::open(fixture("voxtral"));
  language::Conversation chat{model, tokenizer};
};

}  // namespace voxtral_test

BOOST_AUTO_TEST_SUITE(voxtral_test)

BOOST_AUTO_TEST_CASE(text_chats_have_the_tokens_of_mistral_common) {
  const std::string folder = source_dir() / "tests/tokenizer/fixtures";
  const Tokenizer tokenizer = Tokenizer::open(folder + "/mistral");
  const language::ChatFormat format(tokenizer);
  std::istringstream lines(read_file(folder + "/mistral_chats.jsonl"));
  int chats = 0;
  for (std::string line; std::getline(lines, line); ++chats) {
    const Json chat = Json::parse(line);
    BOOST_TEST(format.encode(tokenizer, language::Chat::from_json(chat["messages"].dump())) ==
                   chat["ids"].get<Tokens>(),
               boost::test_tools::per_element());
  }
  BOOST_TEST(chats == 4);
  CHECK_ERROR(InputError, format.render({.history = {{"tool", "1"}}}), "and not tool");
}

BOOST_AUTO_TEST_CASE(logits_are_those_of_transformers) {
  for (const char* backend : kComputingBackends) {
    for (const auto& [name, text, count] : {std::tuple("question", "Who holds the [AUDIO]?", 1),
                                            std::tuple("two_recordings", "And?", 2)}) {
      Listening voxtral(backend);
      BOOST_TEST(voxtral.on.memory_statistics().materialized_placeholders == 0);
      Tensor logits;
      const std::vector audio(count, voxtral.encoder.embed(syllables()));
      const language::Generation answer = voxtral.chat.reply_to(
          {{"user", text, {}, audio}},
          {.max_tokens = 1, .on_prompt_logits = [&](const Tensor& given) { logits = given; }});
      BOOST_CHECK(answer.prompt_tokens == expected(name));
      const double error = largest_difference(
          logits, read_safetensors(voxtral.on, fixture("voxtral.safetensors")).tensor(name));
      BOOST_TEST_MESSAGE(backend << ", " << name << ": " << error);
      BOOST_TEST(error < 1e-3);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_later_turn_finds_the_recording_in_the_cache) {
  Listening voxtral;
  const Tensor audio = voxtral.encoder.embed(syllables());
  const language::Generation first =
      voxtral.chat.reply_to({{"user", "Who holds the [AUDIO]?", {}, {audio}}}, {.max_tokens = 8});
  BOOST_CHECK(first.tokens == expected("answer"));
  const language::Generation second = voxtral.chat.reply("Why?", {.max_tokens = 8});
  BOOST_CHECK(second.prompt_tokens == expected("follow_up"));
  BOOST_CHECK(second.tokens == expected("second_answer"));
  BOOST_TEST(second.reused_tokens >= std::ssize(first.prompt_tokens));
}

BOOST_AUTO_TEST_CASE(the_recording_of_an_interrupted_turn_is_not_reused) {
  Listening voxtral;
  const Tensor audio = voxtral.encoder.embed(syllables());
  int batches = 0;
  voxtral.chat.reply_to({{"user", "?", {}, {-audio}}},
                        {.interrupted = [&] { return ++batches == 2; }});
  BOOST_CHECK(
      voxtral.chat.reply_to({{"user", "Who holds the [AUDIO]?", {}, {audio}}}, {.max_tokens = 8})
          .tokens == expected("answer"));
}

BOOST_AUTO_TEST_CASE(a_full_context_drops_other_turns_than_the_recording) {
  Listening voxtral("highway", 120);
  voxtral.chat.reply_to({{"user", "?", {}, {voxtral.encoder.embed(syllables())}}},
                        {.max_tokens = 4});
  int64_t dropped = 0;
  for (int turn = 0; turn < 8; ++turn) {
    const language::Generation answer = voxtral.chat.reply("And then?", {.max_tokens = 4});
    BOOST_TEST(std::ranges::count(answer.prompt_tokens, 24) == 50);
    dropped += answer.dropped_turns;
  }
  BOOST_TEST(dropped > 0);
}

BOOST_AUTO_TEST_CASE(transcribes_as_transformers_does) {
  const auto transcriber = speech::Transcriber::load(context("highway"), fixture("voxtral"));
  BOOST_CHECK(transcriber.transcribe(syllables(), {.language = "de"}).segments.at(0).tokens ==
              expected("transcript_de"));
  BOOST_CHECK(transcriber.transcribe(syllables()).segments.at(0).tokens ==
              expected("transcript_any"));
  BOOST_TEST(transcriber.transcribe({hiss(5, 0.01F), 16'000}).segments.empty());
  CHECK_ERROR(InputError, transcriber.check({.language = "xx"}), "unknown language \"xx\"");
  CHECK_ERROR(InputError, transcriber.check({.translate = true}), "only Whisper translates");
}

BOOST_AUTO_TEST_CASE(pieces_cover_a_recording_that_the_context_cannot_hold) {
  const speech::Recording recording(joined(std::vector(11, samples_of(syllables()))), 16'000);
  const auto transcriber = speech::Transcriber::load(context("highway"), fixture("voxtral"));
  double covered = 0;
  for (const speech::Segment& segment : transcriber.transcribe(recording).segments) {
    BOOST_TEST(segment.start == covered);
    covered = segment.end;
  }
  BOOST_TEST(covered == recording.seconds());
}

BOOST_AUTO_TEST_CASE(an_adapter_of_the_projector_is_refused) {
  const TempDir folder;
  const Context host = context();
  const std::string path = fixture("voxtral");
  language::Adapter(language::Model::load(host, path), {.rank = 2}).save(folder.path());
  language::Model::load(host, path, {.adapter = folder.path()});

  const std::string weights = folder.path() / "adapter_model.safetensors";
  const TensorFile file = read_safetensors(host, weights);
  const std::string extra = "multi_modal_projector.linear_1.lora_A.weight";
  std::vector<NamedTensor> tensors{{"base_model.model." + extra, host.ones({2, 4})}};
  for (const TensorFile::Entry& entry : file.entries())
    tensors.push_back({entry.name, file.tensor(entry.name)});
  write_safetensors(weights, tensors);
  CHECK_ERROR(InputError, language::Model::load(host, path, {.adapter = folder.path()}), extra);
}

BOOST_AUTO_TEST_SUITE_END()
