#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::test;

BOOST_AUTO_TEST_SUITE(stream_test)

BOOST_AUTO_TEST_CASE(a_character_waits_for_its_last_byte) {
  const Tokenizer tokenizer = Tokenizer::open(fixture("llama2.gguf"));
  Tokenizer::Stream stream(tokenizer);
  const auto push = [&](const char* spelling) { return stream.push(*tokenizer.find(spelling)); };
  BOOST_TEST(push("<0xE2>") == "");
  BOOST_TEST(push("<0x82>") == "");
  BOOST_TEST(push("<0xAC>") == "€");

  BOOST_TEST(push("<0xFF>") == "\uFFFD");
  BOOST_TEST(push("<0xE2>") == "");
  BOOST_TEST(push("a") == "\uFFFDa");
  BOOST_TEST(push("<0xED>") == "");
  BOOST_TEST(push("<0xA0>") == "\uFFFD\uFFFD");  // The start of a surrogate.
  BOOST_TEST(push("<0xF0>") == "");
  BOOST_TEST(stream.finish() == "\uFFFD");
}

BOOST_AUTO_TEST_CASE(a_continuation_keeps_its_first_space) {
  for (const char* name : {"llama2.gguf", "llama2.json", "token_options.json"}) {
    const Tokenizer tokenizer = Tokenizer::open(fixture(name));
    const Token space = *tokenizer.find("\u2581");
    BOOST_TEST(Tokenizer::Stream(tokenizer).push(space) == "");
    BOOST_TEST(Tokenizer::Stream(tokenizer, {.continues = true}).push(space) == " ");
    BOOST_TEST(tokenizer.decode(std::vector{space}, {.continues = true}) == " ");
  }
}

BOOST_AUTO_TEST_CASE(ids_outside_the_vocabulary) {
  const Tokenizer tokenizer = Tokenizer::open(fixture("gpt-2.json"));
  const auto past_the_end = static_cast<Token>(tokenizer.size());
  BOOST_TEST(tokenizer.decode(Tokens{past_the_end}) == "");
  CHECK_ERROR(InputError, tokenizer.decode(Tokens{-1}), "negative token -1");
  CHECK_ERROR(InputError, tokenizer.spelling(past_the_end), "but the vocabulary has");
}

BOOST_AUTO_TEST_CASE(text_must_be_utf8) {
  const Tokenizer tokenizer = Tokenizer::open(fixture("gpt-2.json"));
  CHECK_ERROR(InputError, tokenizer.encode("caf\xE9"), "byte 0xE9 at offset 3");
  for (const char* bytes : {"\x80", "\xC0\x80", "\xE0\x80\x80", "\xF4\x90\x80\x80"}) {
    CHECK_ERROR(InputError, tokenizer.encode(bytes), "not UTF-8");
  }
}

BOOST_AUTO_TEST_SUITE_END()
