// Rounding activations to 8 bits would turn the least difference between a batch and single tokens
// into another text.
#include "ferrule/generation.hpp"
#include "smollm.hpp"
#include "support/tensors.hpp"

using namespace ferrule;
using namespace ferrule::language;

namespace smollm_guessing_test {

const std::string kQuantized = std::string(test::kSmolFolder) + "-Q4_K_M.gguf";

}  // namespace smollm_guessing_test

BOOST_AUTO_TEST_SUITE(smollm_guessing_test)

BOOST_AUTO_TEST_CASE(a_short_batch_gives_the_logits_of_single_tokens) {
  const Context context = test::context("highway");
  const auto tokens =
      Tokenizer::open(kQuantized)
          .encode("The keeper of the lighthouse wrote down the weather every hour, day and night.");
  const Tensor ids = context.from_data({std::ssize(tokens)}, tokens);
  for (const std::string& path : {kQuantized, std::string(test::kSmolFolder)}) {
    const Model model = Model::load(context, path);
    Sequence one(model);
    Sequence other(model);
    const Tensor together = one.feed(ids.slice(0, 0, 12), Sequence::Logits::all);
    for (int64_t row = 0; row < 12; ++row) {
      BOOST_CHECK(other.feed(ids.slice(0, row, row + 1)).to_vector() ==
                  together.slice(0, row, row + 1).to_vector());
    }
  }
}

BOOST_AUTO_TEST_CASE(a_quantized_draft_guesses_most_of_its_own_model) {
  const Context context = test::context("highway");
  const Model model = Model::load(context, test::kSmolFolder);
  const Tokenizer tokenizer = Tokenizer::open(test::kSmolFolder);
  const auto answer = [&](const GenerateOptions& options) {
    return Conversation(model, tokenizer, ChatFormat(tokenizer), {})
        .reply("Explain why the sky is blue.", options);
  };
  Sequence draft(Model::load(context, kQuantized));
  const Generation helped = answer({.max_tokens = 80, .ignore_eos = true, .draft = &draft});
  BOOST_TEST(helped.tokens == answer({.max_tokens = 80, .ignore_eos = true, .guesses = 0}).tokens);
  BOOST_TEST(helped.right_guesses > 40);
}

BOOST_AUTO_TEST_SUITE_END()
