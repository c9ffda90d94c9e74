// The data of finetune and perplexity.
#include "ferrule/finetune.hpp"
#include "fuzz/harness.hpp"
#include "support/files.hpp"

namespace ferrule::fuzz {

std::vector<std::string> seeds() {
  return {
      "A plain text,\r\nof two lines.", "{\"text\": \"One<|im_end|>\"}\n\n{\"text\": \"Two\"}",
      R"({"tools": [], "messages": [{"role": "system", "content": "S"}, )"
      R"({"role": "user", "content": "a"}, {"role": "assistant", "content": "b", "weight": 0}, )"
      R"({"role": "user", "content": "c"}, {"role": "assistant", "content": "d"}]})"};
}

void test_input(std::string_view bytes) {
  static const Tokenizer kTokenizer =
      Tokenizer::open(test::source_dir() / "tests/language/fixtures/llama3");
  constexpr int64_t kLongest = 100;
  for (const language::Example& example :
       language::read_examples(kTokenizer, scratch_file("data", bytes),
                               {.longest_chat = kLongest, .longest_text = 8})) {
    require(example.counted.size() == example.tokens.size(), "each token has a flag");
    require(std::ssize(example.tokens) <= kLongest, "an example fits the context");
    require(!example.counted.front() && example.counted.back(),
            "the last token counts, and not the first");
  }
}

}  // namespace ferrule::fuzz
