#include "ferrule/generation.hpp"

#include <algorithm>

#include "ferrule/io.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using namespace ferrule::language;

namespace generation_test {

struct Tiny {
  Model load(int64_t length = 0) const { return Model::load(context, path, {length, DType::f32}); }
  Generation run(const std::vector<Token>& prompt, const GenerateOptions& options) const {
    Model model = load();
    Sampler greedy;
    return generate(model, tokenizer, prompt, greedy, options);
  }

  std::string path = test::source_dir() / "tests/language/fixtures/llama3";
  Context context = test::context();
  Tokenizer tokenizer = Tokenizer::open(path);
};

}  // namespace generation_test

BOOST_FIXTURE_TEST_SUITE(generation_test, Tiny)

BOOST_AUTO_TEST_CASE(starts_from_transformers_logits_even_after_a_warm_up) {
  const auto prompt = read_npy(context, path + ".tokens.npy").to_vector<Token>();
  const std::vector<float> all = read_npy(context, path + ".logits.npy").to_vector();
  const std::vector<double> last(all.end() - load().vocabulary_size(), all.end());
  Tensor seen;
  const Generation result =
      run(prompt, {.max_tokens = 1, .warm_up = true, .on_prompt_logits = [&](const Tensor& got) {
                     seen = got;
                   }});
  CHECK_VALUES(seen, last, 1e-3);
  BOOST_TEST(result.tokens.at(0) == std::ranges::max_element(last) - last.begin());
  BOOST_TEST(result.tokens_per_second == 0);
}

BOOST_AUTO_TEST_CASE(each_token_follows_from_all_before_it) {
  std::vector<Token> text = tokenizer.encode("hello there");
  std::string streamed;
  const Generation result =
      run(text, {.max_tokens = 12, .ignore_eos = true, .on_text = [&](std::string_view part) {
                   streamed += part;
                 }});
  BOOST_TEST(result.tokens.size() == 12);
  BOOST_TEST(streamed == result.text);
  BOOST_TEST(streamed == tokenizer.decode(result.tokens));
  for (const Token token : result.tokens) {
    BOOST_TEST(run(text, {.max_tokens = 1}).tokens.at(0) == token);
    text.push_back(token);
  }
}

BOOST_AUTO_TEST_CASE(a_conversation_reuses_the_cache_without_changing_its_answers) {
  Model model = load();
  Conversation conversation(model, tokenizer);
  const GenerateOptions options{.max_tokens = 6, .ignore_eos = true};
  const Generation first = conversation.reply("hello", options);
  CHECK_ERROR(InputError, conversation.reply(std::string(600, 'x'), options),
              "the context holds 512");
  const Generation second = conversation.reply("again", options);

  const Chat chat{.messages = {"hello", first.text, "again"}};
  BOOST_TEST(second.prompt_tokens == ChatFormat(tokenizer).encode(tokenizer, chat));
  BOOST_TEST(second.reused_tokens >= std::ssize(first.prompt_tokens) - 1);
  BOOST_TEST(second.tokens == run(second.prompt_tokens, options).tokens);
}

BOOST_AUTO_TEST_CASE(a_stop_string_is_never_shown_wherever_it_lies) {
  const auto ramble = [&](const std::vector<std::string>& stops) {
    Model model = load();
    Sampler sampler({.temperature = 100});
    std::string streamed;
    const Generation result = generate(model, tokenizer, tokenizer.encode("hello"), sampler,
                                       {.max_tokens = 60,
                                        .ignore_eos = true,
                                        .on_text = [&](std::string_view part) { streamed += part; },
                                        .stop_strings = stops});
    BOOST_TEST(streamed == result.text);
    return result;
  };
  const std::string whole = ramble({}).text;
  std::vector<size_t> starts;
  for (size_t at = 0; at < whole.size(); ++at) {
    if ((whole[at] & 0xC0) != 0x80) starts.push_back(at);
  }
  for (size_t first = 0; first + 4 < starts.size(); first += 2) {
    const std::string stop = whole.substr(starts[first], starts[first + 3] - starts[first]);
    const Generation result = ramble({"absent", stop});
    BOOST_TEST(result.text == whole.substr(0, whole.find(stop)));
    BOOST_CHECK(result.stop_reason == StopReason::stop_string);
  }
  // What only began like a stop string is shown in the end.
  BOOST_TEST(ramble({whole.substr(starts[5]) + "more"}).text == whole);
  CHECK_ERROR(InputError, ramble({""}), "a stop string cannot be empty");
  CHECK_ERROR(InputError, ramble({"\xC3"}), "is not UTF-8");
}

BOOST_AUTO_TEST_CASE(a_stop_string_may_spell_a_special_token) {
  Model model = load();
  Sampler sampler({.temperature = 100});
  const Generation result = generate(model, tokenizer, tokenizer.encode("hello"), sampler,
                                     {.ignore_eos = true, .stop_strings = {"<|im_start|>"}});
  BOOST_CHECK(result.stop_reason == StopReason::stop_string);
  BOOST_TEST(result.tokens.back() == tokenizer.find("<|im_start|>").value());
}

BOOST_AUTO_TEST_CASE(an_interruption_ends_a_prompt_or_a_text) {
  int asked = 0;
  const GenerateOptions options{.ignore_eos = true, .interrupted = [&] { return ++asked == 2; }};
  const Generation text = run({5, 6}, options);
  BOOST_CHECK(text.stop_reason == StopReason::interrupted);
  BOOST_TEST(text.tokens.size() == 2);
  asked = 0;
  const Generation prompt = run(std::vector<Token>(400, 5), options);
  BOOST_CHECK(prompt.stop_reason == StopReason::interrupted);
  BOOST_TEST(prompt.tokens.empty());
}

BOOST_AUTO_TEST_CASE(refuses_a_prompt_that_the_model_cannot_take) {
  CHECK_ERROR(InputError, run({}, {}), "the prompt is empty");
  CHECK_ERROR(InputError, run({5, 272}, {}), "holds token 272 but the model's vocabulary has 272");
}

BOOST_AUTO_TEST_SUITE_END()
