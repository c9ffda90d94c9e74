#include <fstream>
#include <nlohmann/json.hpp>

#include "fixtures.hpp"

using namespace ferrule;
using namespace ferrule::test;

namespace agreement_test {

constexpr std::array kFamilies{"gpt-2",  "smollm", "llama-bpe", "qwen2",
                               "tekken", "llama2", "gemma"};

void check_case(const Tokenizer& tokenizer, const nlohmann::json& expected) {
  const std::string text = expected["text"];
  const std::string decoded = expected["decoded"];
  const Tokens ids = expected["ids"];
  BOOST_TEST_INFO_SCOPE(text);
  CHECK_TOKENS(tokenizer.encode(text), (ids));
  if (expected.contains("plain")) {
    const Tokens plain = expected["plain"];
    CHECK_TOKENS(tokenizer.encode(text, {.add_special = false, .parse_special = false}), (plain));
  }
  BOOST_TEST(tokenizer.decode(ids) == decoded);

  Tokenizer::Stream stream(tokenizer);
  std::string streamed;
  for (const Token token : ids) {
    const std::string part = stream.push(token);
    BOOST_CHECK_NO_THROW(tokenizer.encode(part));  // It holds whole characters.
    streamed += part;
  }
  BOOST_TEST(streamed == decoded);
  BOOST_TEST(stream.finish().empty());
}

void check_agrees(const std::string& name, const std::string& extension) {
  BOOST_TEST_INFO_SCOPE(name + extension);
  const Tokenizer tokenizer = Tokenizer::open(fixture(name + extension));
  std::ifstream lines(fixture(name + ".jsonl"));
  int cases = 0;
  for (std::string line; std::getline(lines, line); ++cases) {
    check_case(tokenizer, nlohmann::json::parse(line));
  }
  BOOST_TEST(cases > 0);
}

}  // namespace agreement_test

BOOST_AUTO_TEST_SUITE(agreement_test)

BOOST_AUTO_TEST_CASE(each_family_from_tokenizer_json) {
  for (const char* name : kFamilies) check_agrees(name, ".json");
}

BOOST_AUTO_TEST_CASE(each_family_from_gguf) {
  for (const char* name : kFamilies) check_agrees(name, ".gguf");
}

BOOST_AUTO_TEST_CASE(settings_that_only_tokenizer_json_has) {
  for (const char* name : {"metaspace", "token_options", "split_behaviors", "normalized_token"}) {
    check_agrees(name, ".json");
  }
}

BOOST_AUTO_TEST_CASE(word_piece) {
  for (const char* name : {"bert_uncased", "bert_cased", "bert_unclean"}) {
    check_agrees(name, ".json");
  }
}

BOOST_AUTO_TEST_CASE(tekken_json) {
  for (const char* ending : {"", "/tekken.json"}) check_agrees("mistral", ending);
}

BOOST_AUTO_TEST_CASE(a_megabyte_of_one_character_meets_no_limit) {
  for (const char* name : {"gpt-2.gguf", "tekken.json", "llama2.gguf"}) {
    const Tokenizer tokenizer = Tokenizer::open(fixture(name));
    for (const char character : {'a', 'A', ' ', '4', '\n'}) {
      const std::string text(1 << 20, character);
      BOOST_CHECK_MESSAGE(tokenizer.decode(tokenizer.encode(text)) == text,
                          name << " on '" << character << "'");
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
