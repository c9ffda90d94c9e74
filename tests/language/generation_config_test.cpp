// Settings from a model's files, under those of the caller.

#include <sstream>

#include "ferrule/generation.hpp"
#include "io/gguf_bytes.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using namespace ferrule::language;

namespace generation_config_test {

namespace bytes = test::gguf_bytes;

const std::string kPlain = test::source_dir() / "tests/language/fixtures/llama3";

std::string number(const std::string& name, float value) {
  return bytes::text("general.sampling." + name) + bytes::u32(bytes::kF32) + bytes::raw(value);
}

/// Temperature, top-k, top-p, min-p, and the penalty with its reach.
std::string summary(const SamplingOptions& options) {
  std::ostringstream text;
  text << options.temperature << ' ' << options.top_k << ' ' << options.top_p << ' '
       << options.min_p << ' ' << options.repeat_penalty << '/' << options.repeat_last_n;
  return text.str();
}

/// Copies of one model, with settings.
struct Published {
  Published() { std::filesystem::copy(kPlain, files.path()); }

  std::string folder(const std::string& json) const {
    files.write("generation_config.json", json);
    return files.path();
  }

  std::string gguf(const std::vector<std::string>& keys) const {
    std::string added;
    for (const std::string& key : keys) added += key;
    // Tensors stay aligned.
    const size_t used = added.size() + bytes::text_key("general.pad", "").size();
    added += bytes::text_key("general.pad", std::string(32 - used % 32, ' '));
    std::string file = test::read_file(kPlain + ".gguf");
    file[16] = static_cast<char>(file[16] + keys.size() + 1);  // the number of keys
    return files.write("model.gguf", file.insert(24, added));
  }

  GenerationConfig config(const std::string& path, const GenerationSettings& given = {}) const {
    return generation_config(Model::load(context, path), given);
  }
  std::string sampling(const std::string& path, const GenerationSettings& given = {}) const {
    return summary(config(path, given).sampling);
  }

  std::vector<Token> after_hello(const std::string& path, uint64_t seed = 0) const {
    Model model = Model::load(context, path, {.cache_dtype = DType::f32});
    const GenerationConfig chosen = generation_config(model, {.seed = seed, .max_tokens = 24});
    const auto tokenizer = Tokenizer::open(path);
    Sampler sampler(chosen.sampling);
    return generate(model, tokenizer, tokenizer.encode("hello"), sampler, chosen.options).tokens;
  }

  test::TempDir files;
  Context context = test::context();
};

}  // namespace generation_config_test

BOOST_FIXTURE_TEST_SUITE(generation_config_test, Published)

BOOST_AUTO_TEST_CASE(a_folders_penalty_gives_the_tokens_of_transformers) {
  const std::vector<Token> wanted{185, 237, 79, 79, 79, 235, 235, 226, 79, 237, 79,  79,
                                  79,  79,  79, 79, 79, 79,  79,  79,  79, 237, 237, 237};
  BOOST_TEST(after_hello(folder(R"({"do_sample": false, "repetition_penalty": 1.1})")) == wanted);
  BOOST_TEST(after_hello(gguf({number("penalty_repeat", 1.1F)})) == wanted);
  BOOST_TEST(after_hello(kPlain) != wanted);
}

BOOST_AUTO_TEST_CASE(a_gguf_temperature_makes_seeds_differ) {
  const std::string path = gguf({number("temp", 5)});
  BOOST_TEST(after_hello(path, 1) != after_hello(path, 2));
  BOOST_TEST(after_hello(kPlain + ".gguf", 1) == after_hello(kPlain + ".gguf", 2));
}

BOOST_AUTO_TEST_CASE(a_folder_means_what_it_does_to_transformers) {
  BOOST_TEST(sampling(folder(R"({"do_sample": true, "top_p": null})")) == "1 50 1 0 1/0");
  BOOST_TEST(sampling(folder(R"({"temperature": 0.6})")) == "0 0 1 0 1/0");
  const std::string all = folder(R"({"do_sample": true, "temperature": 0.6, "top_k": 20,
      "top_p": 0.95, "min_p": 0.1, "repetition_penalty": 1.05, "max_new_tokens": 9,
      "stop_strings": "Q:", "max_length": 20, "min_length": 1, "num_beams": 1,
      "penalty_alpha": 0.6, "suppress_tokens": []})");
  BOOST_TEST(sampling(all) == "0.6 20 0.95 0.1 1.05/0");
  BOOST_TEST(config(all).options.max_tokens == 9);
  BOOST_TEST(config(all).options.stop_strings == std::vector<std::string>{"Q:"});

  std::filesystem::remove(files.path() / "generation_config.json");
  files.write("config.json", R"({"do_sample": true, "top_k": 7,)" +
                                 test::read_file(kPlain + "/config.json").substr(1));
  BOOST_TEST(sampling(files.path()) == "1 7 1 0 1/0");
}

BOOST_AUTO_TEST_CASE(a_gguf_file_means_what_it_does_to_llama_cpp) {
  BOOST_TEST(sampling(gguf({number("temp", 0.5)})) == "0.5 40 0.95 0.05 1/0");
  BOOST_TEST(sampling(gguf({bytes::key("general.sampling.top_k", 7), number("top_p", 0.5),
                            number("min_p", 0), number("penalty_repeat", 1.25)})) ==
             "0.8 7 0.5 0 1.25/64");
  const auto with_reach = [&](uint32_t tokens) {
    return sampling(gguf(
        {number("penalty_repeat", 1.25), bytes::key("general.sampling.penalty_last_n", tokens)}));
  };
  BOOST_TEST(with_reach(9) == "0 0 1 0 1.25/9");
  BOOST_TEST(with_reach(0) == "0 0 1 0 1/0");
  BOOST_TEST(sampling(gguf({bytes::text_key("general.sampling.sequence", "Top-K;temp")})) ==
             "0.8 40 1 0 1/0");
}

BOOST_AUTO_TEST_CASE(the_caller_has_the_last_word) {
  const std::string path =
      folder(R"({"do_sample": true, "temperature": 0.6, "top_p": 0.9, "stop_strings": ["a"]})");
  BOOST_TEST(sampling(path, {.top_k = 0, .repeat_penalty = 2}) == "0.6 0 0.9 0 2/0");
  BOOST_TEST(sampling(path, {.ignore_model_settings = true}) == "0 0 1 0 1/0");
  BOOST_TEST(config(path, {.stop_strings = {"b"}}).options.stop_strings ==
             std::vector<std::string>{"b"});
}

BOOST_AUTO_TEST_CASE(a_chat_samples_unless_it_is_told_otherwise) {
  const SamplingOptions usual = config(kPlain, {.chat = true}).sampling;
  BOOST_TEST(usual.temperature > 0);
  BOOST_TEST(usual.repeat_penalty > 1);
  BOOST_TEST(sampling(kPlain + ".gguf", {.chat = true}) == summary(usual));
  BOOST_TEST(sampling(kPlain, {.chat = true, .temperature = 0}) == "0 0 1 0 1/0");
  BOOST_TEST(sampling(folder(R"({"do_sample": false})"), {.chat = true}) == "0 0 1 0 1/0");
  BOOST_TEST(sampling(folder(R"({"do_sample": true})"), {.chat = true}) == "1 50 1 0 1/0");
  BOOST_TEST(config(folder(R"({"temperature": 0.25})"), {.chat = true}).sampling.temperature ==
             0.25);
}

BOOST_AUTO_TEST_CASE(refuses_settings_that_are_broken_or_would_be_ignored) {
  CHECK_ERROR(InputError, config(folder("[]")), "generation_config.json: it is not a JSON object");
  CHECK_ERROR(InputError, config(folder(R"({"top_p": "0.9"})")), R"("top_p" must be a number)");
  CHECK_ERROR(InputError, config(folder(R"({"top_k": 2.5})")), "must be a whole number");
  CHECK_ERROR(InputError, config(folder(R"({"do_sample": 1})")), "must be true or false");
  CHECK_ERROR(InputError, config(folder(R"({"stop_strings": [3]})")), "must be a text or a list");
  CHECK_ERROR(InputError, config(gguf({number("top_p", 7)})), R"("general.sampling.top_p" is 7)");
  CHECK_ERROR(InputError, config(folder(R"({"num_beams": 4})")), R"("num_beams" changes the text)");
  CHECK_ERROR(InputError, config(folder(R"({"min_length": 2})")), R"("min_length" changes)");
  CHECK_ERROR(InputError, config(folder(R"({"penalty_alpha": 0.6, "top_k": 4})")),
              R"("penalty_alpha" changes)");
  const std::string path = gguf({number("temp", 1), bytes::key("general.sampling.mirostat", 2)});
  CHECK_ERROR(InputError, config(path), R"("general.sampling.mirostat" changes the text)");
  BOOST_TEST(config(path, {.temperature = 0}).sampling.temperature == 0);
}

BOOST_AUTO_TEST_SUITE_END()
