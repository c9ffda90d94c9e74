#include <algorithm>

#include "ferrule/generation.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

using namespace ferrule;
using namespace ferrule::language;

namespace conversation_test {

const std::string kTurns =
    "{% for m in messages %}<|im_start|>{{ m.role[0] }}{{ m.content }}<|im_end|>{% endfor %}"
    "<|im_start|>a";
const GenerateOptions kShort{.max_tokens = 6, .ignore_eos = true};

struct Fixture {
  std::string path = test::source_dir() / "tests/language/fixtures/llama3";
  Context context = Context::open({.chain = {"highway", "reference"}, .threads = 1});
  Tokenizer tokenizer = Tokenizer::open(path);

  Conversation start(int64_t context_length, const std::string& jinja = kTurns,
                     Chat chat = {}) const {
    return {Model::load(context, path, {.context_length = context_length}), tokenizer,
            ChatFormat(jinja), std::move(chat)};
  }

  /// Checks that the cache led to the answer that a new one gives.
  void check_answer(const Generation& result) const {
    Model model = Model::load(context, path);
    Sampler sampler;
    const GenerateOptions options{.max_tokens = std::ssize(result.tokens), .ignore_eos = true};
    BOOST_TEST(generate(model, tokenizer, result.prompt_tokens, sampler, options).tokens ==
               result.tokens);
  }
};

}  // namespace conversation_test

BOOST_FIXTURE_TEST_SUITE(conversation_test, Fixture)

BOOST_AUTO_TEST_CASE(a_rewritten_turn_keeps_the_cache_before_it) {
  const std::string forgetful =
      "{% for m in messages %}<|im_start|>{{ m.content if m.role == 'user' else '-' }}{% endfor %}"
      "<|im_start|>?";
  Conversation conversation = start(128, forgetful);
  const Generation first = conversation.reply("hello", kShort);
  const Generation second = conversation.reply("again", kShort);
  BOOST_TEST(second.prompt_tokens ==
             tokenizer.encode("<|im_start|>hello<|im_start|>-<|im_start|>again<|im_start|>?"));
  BOOST_TEST(second.reused_tokens == std::ssize(first.prompt_tokens) - 1);
  check_answer(second);
}

BOOST_AUTO_TEST_CASE(messages_of_any_role_are_answered) {
  Conversation conversation =
      start(128, "{{ mode }}" + kTurns, {.history = {{"user", "a"}}, .variables = {{"mode", "m"}}});
  const std::string first = conversation.reply_to({}, kShort).text;
  const std::string second = conversation.reply("b", kShort).text;
  const Generation third = conversation.reply_to({{"tool", "c"}}, kShort);
  BOOST_TEST(tokenizer.decode(third.prompt_tokens) == "muaa" + first + "uba" + second + "tca");
  BOOST_TEST(conversation.chat().history.back().content.value() == third.text);
}

BOOST_AUTO_TEST_CASE(a_full_context_drops_the_oldest_turns_and_does_so_rarely) {
  Conversation conversation =
      start(256, kTurns,
            {.system = "S", .history = {{"developer", "D"}, {"user", "x"}, {"assistant", "y"}}});
  int64_t kept = 1;
  int droppings = 0;
  for (int turn = 0; turn < 40; ++turn) {
    const Generation result =
        conversation.reply(std::to_string(turn), {.max_tokens = 2, .ignore_eos = true});
    BOOST_TEST(result.tokens.size() == 2U);
    kept += 1 - result.dropped_turns;
    const Chat& chat = conversation.chat();
    BOOST_TEST(std::ssize(chat.messages) + std::ssize(chat.history) == 2 * kept + 1);
    BOOST_TEST(chat.messages[0] == std::to_string(turn + 1 - std::ssize(chat.messages) / 2));
    BOOST_TEST(tokenizer.decode(result.prompt_tokens).starts_with("sSdDu"));
    if (result.dropped_turns == 0) continue;
    ++droppings;
    BOOST_TEST(result.prompt_tokens.size() > 100U);
    BOOST_TEST(result.prompt_tokens.size() < 140U);
    check_answer(result);
  }
  BOOST_TEST(droppings >= 1);
  BOOST_TEST(droppings <= 4);
}

BOOST_AUTO_TEST_CASE(the_last_exchange_stays_if_it_fits) {
  Conversation conversation =
      start(128, kTurns, {.messages = {std::string(30, 'x'), "a", std::string(90, 'y'), "b"}});
  BOOST_TEST(conversation.reply("c", kShort).dropped_turns == 1);
  BOOST_TEST(conversation.chat().messages[0] == std::string(90, 'y'));
}

BOOST_AUTO_TEST_CASE(the_chat_outlasts_an_answer_that_fills_the_context) {
  Conversation conversation = start(48);
  BOOST_CHECK(conversation.reply("a", {.ignore_eos = true}).stop_reason ==
              StopReason::context_full);
  CHECK_ERROR(InputError, conversation.reply(std::string(60, 'x')), "the context holds 48");
  BOOST_TEST(conversation.chat().messages.size() == 2U);
  const Generation next = conversation.reply("b", {.ignore_eos = true});
  BOOST_TEST(next.dropped_turns == 1);
  BOOST_TEST(next.tokens.size() > 12U);
}

BOOST_AUTO_TEST_CASE(an_interrupted_answer_stays_in_the_chat) {
  Conversation conversation = start(512);
  int asked = 0;
  const Generation cut =
      conversation.reply("a", {.ignore_eos = true, .interrupted = [&] { return ++asked > 4; }});
  BOOST_CHECK(cut.stop_reason == StopReason::interrupted && !cut.text.empty());
  // This one is stopped while its message is read, and so leaves nothing.
  conversation.reply(std::string(300, 'x'), {.interrupted = [] { return true; }});
  const Generation next = conversation.reply("b", kShort);
  BOOST_TEST(conversation.chat().messages ==
             (std::vector<std::string>{"a", cut.text, "b", next.text}));
  check_answer(next);
}

BOOST_AUTO_TEST_CASE(an_empty_answer_that_the_template_refuses_is_not_kept) {
  const std::string strict =
      "{{ raise_exception('empty') if '' in messages|map(attribute='content') }}" + kTurns;
  for (const std::string& jinja : {strict, kTurns}) {
    Conversation conversation = start(64, jinja);
    conversation.reply("a", {.max_tokens = 0});
    conversation.reply("b", kShort);
    BOOST_TEST(conversation.chat().messages.size() == (jinja == strict ? 2U : 4U));
  }
}

BOOST_AUTO_TEST_SUITE_END()
