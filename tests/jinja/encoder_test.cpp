#include "chat/encoder.hpp"

#include "support/errors.hpp"
#include "support/files.hpp"

using namespace ferrule;
using namespace ferrule::language;

BOOST_AUTO_TEST_SUITE(encoder_test)

BOOST_AUTO_TEST_CASE(a_growing_chat_has_only_its_new_text_tokenized) {
  const Tokenizer tokenizer =
      Tokenizer::open(test::source_dir() / "tests/language/fixtures/llama3");
  ChatEncoder encoder(std::make_shared<ChatTemplate>("", *tokenizer.chat_template(), std::nullopt,
                                                     ChatTemplate::Tokens(), Date::today()),
                      tokenizer);
  Chat chat{.messages = {"Hi"}};
  encoder.encode(chat);
  for (char letter = 'a'; letter < 'k'; ++letter) {
    chat.messages.insert(chat.messages.end(), 2, std::string(100, letter));
    const size_t before = encoder.encoded_bytes();
    encoder.forget_unused();
    BOOST_TEST(encoder.encode(chat) == ChatFormat(tokenizer).encode(tokenizer, chat));
    BOOST_TEST(encoder.encoded_bytes() - before == 200 + std::string("user\nassistant\n").size());
  }
}

BOOST_AUTO_TEST_SUITE_END()
