// The vocabularies that llama.cpp tests itself on, with the ids that it expects.

#include <iterator>
#include <sstream>

#include "ferrule/tokenizer.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

using namespace ferrule;

namespace vocabularies_test {

std::string vocabulary_file(const std::string& name) {
  return FERRULE_MODEL_CACHE "/llama-cpp-python/vendor/llama.cpp/models/ggml-vocab-" + name +
         ".gguf";
}

/// Each ends with a line of its own.
std::vector<std::string> sample_texts(const std::string& path) {
  constexpr std::string_view kSeparator = "\n__ggml_vocab_test__\n";
  const std::string all = test::read_file(path);
  std::vector<std::string> texts;
  for (size_t start = 0, end = 0; (end = all.find(kSeparator, start)) != all.npos;) {
    texts.push_back(all.substr(start, end - start));
    start = end + kSeparator.size();
  }
  return texts;
}

void check_expected_ids(const Tokenizer& tokenizer, const std::string& name) {
  BOOST_TEST_INFO_SCOPE(name);
  const std::string path = vocabulary_file(name);
  const std::vector<std::string> texts = sample_texts(path + ".inp");
  BOOST_TEST(texts.size() > 40U);
  std::istringstream lines(test::read_file(path + ".out"));
  for (const std::string& text : texts) {
    BOOST_TEST_INFO_SCOPE(text);
    std::string line;
    BOOST_REQUIRE(std::getline(lines, line));
    std::istringstream ids(line);
    const std::vector<Token> expected(std::istream_iterator<Token>(ids), {});
    BOOST_TEST(tokenizer.encode(text, {.add_special = false, .parse_special = false}) == expected,
               boost::test_tools::per_element());
  }
}

}  // namespace vocabularies_test

BOOST_AUTO_TEST_SUITE(vocabularies_test)

BOOST_AUTO_TEST_CASE(texts_give_their_expected_ids) {
  for (const char* name :
       {"command-r", "deepseek-coder", "deepseek-llm", "falcon", "gemma-4", "gpt-2", "llama-bpe",
        "llama-spm", "mpt", "phi-3", "qwen2", "qwen35", "refact", "starcoder"}) {
    check_expected_ids(Tokenizer::open(vocabulary_file(name)), name);
  }
}

BOOST_AUTO_TEST_CASE(llama3_and_qwen_are_recognized_without_their_names) {
  const std::string key = "tokenizer.ggml.pre";
  for (const char* name : {"llama-bpe", "qwen2"}) {
    std::string bytes = test::read_file(vocabulary_file(name));
    bytes.replace(bytes.find(key), key.size(), key.size(), 'x');
    const test::TempDir folder;
    check_expected_ids(Tokenizer::open(folder.write("unnamed.gguf", bytes)), name);
  }
}

BOOST_AUTO_TEST_CASE(those_without_expected_ids_give_a_text_back) {
  const std::string text = "Grüße, 世界!  3333\n\tdone";
  for (const char* name : {"aquila", "baichuan", "gpt-neox"}) {
    const Tokenizer tokenizer = Tokenizer::open(vocabulary_file(name));
    BOOST_TEST(tokenizer.decode(tokenizer.encode(text)) == text, name);
  }
}

BOOST_AUTO_TEST_CASE(other_kinds_than_bpe_are_refused_by_name) {
  CHECK_ERROR(InputError, Tokenizer::open(vocabulary_file("bert-bge")), "model is \"bert\"");
  CHECK_ERROR(InputError, Tokenizer::open(vocabulary_file("nomic-bert-moe")), "model is \"t5\"");
}

BOOST_AUTO_TEST_SUITE_END()
