#include "fixtures.hpp"
#include "speaking/passages.hpp"
#include "speaking/torch_file.hpp"

using namespace ferrule;
using namespace ferrule::test;
using speech::Speaker;

namespace speaking_test {

constexpr const char* kText = " The  ferrule\nholds the [AUDIO] handle";
using Texts = std::vector<std::string>;

Speaker load(const std::string& folder = fixture("voxtral_tts")) {
  return Speaker::load(context("highway"), folder);
}

}  // namespace speaking_test

BOOST_AUTO_TEST_SUITE(speaking_test)

BOOST_AUTO_TEST_CASE(the_waveform_is_that_of_mlx_audio) {
  for (const char* backend : kComputingBackends) {
    const Context on = context(backend);
    const Speaker speaker = Speaker::load(on, fixture("voxtral_tts"));
    BOOST_TEST(on.memory_statistics().materialized_placeholders == 0);
    for (const std::string voice : {"fr_female", "casual_male"}) {
      const speech::Speech speech =
          speaker.speak(kText, {.voice = voice, .noise = read_npy(on, fixture("noise.npy"))});
      const double error =
          largest_difference(on.from_data({std::ssize(speech.samples)}, speech.samples),
                             read_npy(on, fixture(voice + ".npy")));
      BOOST_TEST_MESSAGE(backend << ", " << voice << ": " << error);
      BOOST_TEST(error < 1e-4);
      BOOST_TEST(speech.finished == (voice == "fr_female"));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_seed_decides_the_noise) {
  const auto said = [speaker = load()](uint64_t seed) {
    return speaker.speak(kText, {.seed = seed, .max_frames = 2}).samples;
  };
  BOOST_CHECK(said(1) == said(1) && said(1) != said(2));
}

BOOST_AUTO_TEST_CASE(a_long_text_is_cut_between_sentences) {
  const std::string sentence = std::string(700, 'a') + " 3.5 b!";
  BOOST_CHECK(speech::passages_of(sentence + "\r\n" + sentence + " c") ==
              (Texts{sentence, sentence + " c."}));
  const std::string word(600, 'a');
  BOOST_CHECK(speech::passages_of(word + " " + word + word + "?") ==
              (Texts{word, std::string(1000, 'a'), std::string(200, 'a') + "?"}));
  BOOST_TEST(speech::passages_of(" \u00a0\n").empty());
}

BOOST_AUTO_TEST_CASE(a_pickle_is_only_scanned) {
  const TempDir folder;
  const auto read = [&](const std::string& bytes) {
    return speech::read_torch_tensor(context(), folder.write("voice.pt", bytes));
  };
  std::string voice = read_file(fixture("voxtral_tts/voice_embedding/casual_male.pt"));
  BOOST_TEST(to_string(read(voice)) == "bf16[5, 16]");
  CHECK_ERROR(InputError, read(voice.substr(0, 900)), "voice.pt: it is cut off");
  CHECK_ERROR(InputError, read(read_file(fixture("dictionary.pt"))), "is never run");
  CHECK_ERROR(InputError, read(read_file(fixture("transposed.pt"))), "not contiguous");
  CHECK_ERROR(InputError, read("\x80\2N."), "it is not a file of torch.save");
  CHECK_ERROR(InputError, read(voice.replace(voice.find("OrderedDict"), 11, "defaultdict")),
              "is never run");
}

BOOST_AUTO_TEST_CASE(faults_are_named) {
  CHECK_ERROR(InputError, load().speak("a", {.voice = "../casual_male"}),
              "unknown voice \"../casual_male\"; this model has casual_male, fr_female");
  CHECK_ERROR(InputError, load().speak(" "), "the text is empty");
  CHECK_ERROR(InputError, load().speak("\xFF"), "UTF-8");
  CHECK_ERROR(InputError, load().speak("a", {.noise = context().zeros({3, 4})}), "[frames, 5]");
  const auto with = [](const std::string& pointer, const Json& value) {
    load(EditedModel("voxtral_tts").with("params.json", pointer, value)).speak(kText);
  };
  CHECK_ERROR(InputError, with("/max_position_embeddings", 8), "but the context holds 8");
  CHECK_ERROR(InputError, with("/multimodal/audio_tokenizer_args/causal", false),
              "\"multimodal.audio_tokenizer_args.causal\" is false");
  CHECK_ERROR(InputError, with("/multimodal/audio_tokenizer_args/decoder_convs_strides_str", "1,2"),
              "decoder_convs_strides_str");
  const EditedModel mute("voxtral_tts");
  std::filesystem::remove_all(mute.path() / "voice_embedding");
  CHECK_ERROR(InputError, load(mute.path()), "it has no voice");
}

BOOST_AUTO_TEST_SUITE_END()
