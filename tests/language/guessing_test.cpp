// Guesses may change the speed, and nothing else.
#include "ferrule/generation.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using namespace ferrule::language;

namespace guessing_test {

std::string fixture(const std::string& name) {
  return test::source_dir() / "tests/language/fixtures" / name;
}

/// The models' random weights soon repeat themselves, and now and then break off.
struct Tiny {
  Model load(const std::string& name = "llama3", int64_t length = 0) const {
    return Model::load(context, fixture(name), {.context_length = length});
  }

  Generation run(const Model& model, GenerateOptions options,
                 const SamplingOptions& sampling = {}) const {
    Sequence sequence(model);
    Sampler sampler(sampling);
    options.ignore_eos = true;
    const Generation result = generate(sequence, tokenizer, prompt, sampler, options);
    std::vector<Token> fed = prompt;
    fed.insert(fed.end(), result.tokens.begin(), result.tokens.end() - 1);
    BOOST_TEST(sequence.tokens() == fed);
    return result;
  }

  Context context = test::context("highway");
  Tokenizer tokenizer = Tokenizer::open(fixture("llama3"));
  std::vector<Token> prompt{5, 6, 7, 8, 9, 10, 5, 6, 7, 8};
};

}  // namespace guessing_test

BOOST_FIXTURE_TEST_SUITE(guessing_test, Tiny)

BOOST_AUTO_TEST_CASE(the_text_is_that_of_plain_decoding) {
  int64_t right = 0;
  int64_t wrong = 0;
  // The last two have sliding windows, which 250 tokens pass.
  for (const std::string name : {"llama3", "apertus.gguf", "mistral", "gemma2"}) {
    const Model model = load(name);
    for (const SamplingOptions& sampling :
         {SamplingOptions{}, SamplingOptions{.temperature = 0.3, .top_p = 0.9, .seed = 3},
          SamplingOptions{.repeat_penalty = 1.5, .repeat_last_n = 4}}) {
      BOOST_TEST_INFO_SCOPE(name << " at " << sampling.temperature);
      const Generation plain = run(model, {.max_tokens = 250, .guesses = 0}, sampling);
      const Generation guessed = run(model, {.max_tokens = 250}, sampling);
      BOOST_TEST(plain.guesses == 0);
      BOOST_TEST(guessed.tokens == plain.tokens);
      right += guessed.right_guesses;
      wrong += guessed.guesses - guessed.right_guesses;
    }
  }
  BOOST_TEST(right > 100);
  BOOST_TEST(wrong > 20);
}

BOOST_AUTO_TEST_CASE(guesses_stop_where_they_keep_failing) {
  // The text is drawn evenly from 48 tokens, so it is full of short matches that foretell nothing.
  const Generation result = run(load("qwen3"), {.max_tokens = 400}, {.temperature = 1e6});
  BOOST_TEST(result.guesses < 20);
}

BOOST_AUTO_TEST_CASE(a_draft_changes_no_token_however_good_it_is) {
  const Model model = load();
  // The penalty keeps the text from foretelling itself.
  const SamplingOptions sampling{.repeat_penalty = 1.2};
  const Generation plain = run(model, {.max_tokens = 100, .guesses = 0}, sampling);
  const int64_t without = run(model, {.max_tokens = 100}, sampling).right_guesses;
  Sequence twin(load("llama3.gguf"));
  const Generation helped = run(model, {.max_tokens = 100, .draft = &twin}, sampling);
  BOOST_TEST(helped.tokens == plain.tokens);
  BOOST_TEST(helped.right_guesses > without);

  Sequence short_context(load("llama3", 30));
  Sequence small_vocabulary(load("qwen3"));
  for (Sequence* draft : {&short_context, &small_vocabulary}) {
    BOOST_TEST(run(model, {.max_tokens = 100, .warm_up = true, .draft = draft}, sampling).tokens ==
               plain.tokens);
  }
  const Model small = load("qwen3");
  BOOST_TEST(run(small, {.max_tokens = 50, .draft = &twin}).tokens ==
             run(small, {.max_tokens = 50, .guesses = 0}).tokens);
}

BOOST_AUTO_TEST_CASE(a_text_may_end_amid_guesses) {
  const Generation whole = run(load(), {.max_tokens = 80, .guesses = 0});
  for (int64_t count = 60; count < 75; ++count) {
    const std::vector<Token> wanted(whole.tokens.begin(), whole.tokens.begin() + count);
    BOOST_TEST(run(load(), {.max_tokens = count}).tokens == wanted);

    const Generation full = run(load("llama3", std::ssize(prompt) + count - 1), {});
    BOOST_TEST(full.tokens == wanted);
    BOOST_CHECK(full.stop_reason == StopReason::context_full);

    int64_t asked = 0;
    const Generation stopped = run(load(), {.interrupted = [&] { return ++asked == count; }});
    BOOST_TEST(stopped.tokens == wanted);
    BOOST_TEST(stopped.right_guesses > 0);
  }
}

BOOST_AUTO_TEST_CASE(bad_settings_are_refused) {
  CHECK_ERROR(InputError, run(load(), {.guesses = 12}), "guesses must be from 0 to 11");
  Model model = load();
  Sampler sampler;
  CHECK_ERROR(InputError, generate(model, tokenizer, prompt, sampler, {.draft = &model.sequence()}),
              "a sequence of its own");
}

BOOST_AUTO_TEST_SUITE_END()
