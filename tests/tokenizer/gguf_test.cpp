// What a GGUF file leaves to its reader: the split, and most end tokens.

#include "fixtures.hpp"
#include "io/gguf_bytes.hpp"

using namespace ferrule;
using namespace ferrule::test;

namespace gguf_test {

namespace bytes = gguf_bytes;

constexpr uint32_t kNormal = 1;
constexpr uint32_t kControl = 3;
constexpr uint32_t kUserDefined = 4;

/// The tokens 3, 33 and 333, and then these.
Tokenizer open_with(const std::vector<std::pair<std::string, uint32_t>>& markers,
                    std::vector<std::string> keys = {}) {
  std::vector<std::string> tokens{bytes::text("3"), bytes::text("33"), bytes::text("333")};
  std::vector<std::string> types(tokens.size(), bytes::u32(kNormal));
  for (const auto& [spelling, type] : markers) {
    tokens.push_back(bytes::text(spelling));
    types.push_back(bytes::u32(type));
  }
  keys.insert(keys.end(), {bytes::text_key("tokenizer.ggml.model", "gpt2"),
                           bytes::array_key("tokenizer.ggml.tokens", bytes::kText, tokens),
                           bytes::array_key("tokenizer.ggml.token_type", bytes::kU32, types),
                           bytes::array_key("tokenizer.ggml.merges", bytes::kText,
                                            {bytes::text("3 3"), bytes::text("33 3")})});
  const TempDir folder;
  return Tokenizer::open(folder.write("vocabulary.gguf", bytes::gguf({.keys = keys})));
}

/// SentencePiece's tokens for "a", a space, both, and <s>.
Tokenizer open_pieces(std::vector<std::string> keys) {
  keys.insert(
      keys.end(),
      {bytes::text_key("tokenizer.ggml.model", "llama"),
       bytes::array_key(
           "tokenizer.ggml.tokens", bytes::kText,
           {bytes::text("a"), bytes::text("\u2581"), bytes::text("\u2581a"), bytes::text("<s>")}),
       bytes::array_key(
           "tokenizer.ggml.token_type", bytes::kU32,
           {bytes::u32(kNormal), bytes::u32(kNormal), bytes::u32(kNormal), bytes::u32(kControl)}),
       bytes::array_key("tokenizer.ggml.scores", bytes::kF32, std::vector(4, bytes::raw(0.0F)))});
  const TempDir folder;
  return Tokenizer::open(folder.write("vocabulary.gguf", bytes::gguf({.keys = keys})));
}

std::string architecture(const std::string& name) {
  return bytes::text_key("general.architecture", name);
}
std::string switched_on(const std::string& name) {
  return bytes::text("tokenizer.ggml." + name) + bytes::u32(bytes::kBool) + '\1';
}
std::string pre(const std::string& name) { return bytes::text_key("tokenizer.ggml.pre", name); }
std::string id(const std::string& role, uint32_t value) {
  return bytes::key("tokenizer.ggml." + role + "_token_id", value);
}

}  // namespace gguf_test

BOOST_AUTO_TEST_SUITE(gguf_test)

BOOST_AUTO_TEST_CASE(the_default_split_is_not_that_of_gpt2) {
  CHECK_TOKENS(Tokenizer::open(fixture("pre-default.gguf")).encode("3333"), {3, 1});
  CHECK_TOKENS(open_with({}).encode("3333"), {2, 0});
  CHECK_TOKENS(open_with({}, {pre("gpt-2")}).encode("3333"), {1, 1});
}

BOOST_AUTO_TEST_CASE(llama3_and_tekken_are_recognized_without_their_names) {
  for (const std::vector<std::string>& keys :
       {std::vector{id("bos", 3)}, {id("bos", 3), pre("default")}, {id("bos", 3), pre("")}}) {
    const Tokenizer llama3 =
        open_with({{"<|begin_of_text|>", kControl}, {"<|eot_id|>", kControl}}, keys);
    CHECK_TOKENS(llama3.encode("3333"), {3, 2, 0});
    for (const char* marker : {"[INST]", "<SPECIAL_20>"}) {
      CHECK_TOKENS(open_with({{"<s>", kControl}, {marker, kControl}}, keys).encode("33"),
                   {3, 0, 0});
    }
  }
  CHECK_TOKENS(open_with({}, {architecture("mistral3")}).encode("33"), {0, 0});
  CHECK_TOKENS(open_with({{"[INST]", kControl}}, {pre("gpt-2")}).encode("33"), {1});
}

BOOST_AUTO_TEST_CASE(pixtral_is_tekken) {
  CHECK_TOKENS(open_with({}, {pre("pixtral")}).encode("33"), {0, 0});
}

BOOST_AUTO_TEST_CASE(smollm3_takes_a_whole_word_before_any_merge) {
  const std::vector<std::pair<std::string, uint32_t>> words{{"a", kNormal}, {"aa", kNormal}};
  CHECK_TOKENS(open_with(words, {pre("smaug-bpe")}).encode("aa"), {3, 3});
  CHECK_TOKENS(open_with(words, {pre("smaug-bpe"), architecture("smollm3")}).encode("aa"), {4});
}

BOOST_AUTO_TEST_CASE(a_space_goes_before_a_text_as_in_the_models_own_tokenizer) {
  const auto scheme = [](const char* name) {
    return bytes::text_key("tokenizer.ggml.metaspace.prepend_scheme", name);
  };
  CHECK_TOKENS(open_pieces({}).encode("a<s>a"), {3, 2, 3, 2});
  CHECK_TOKENS(open_pieces({scheme("always")}).encode(" a<s>a"), {3, 2, 3, 2});
  CHECK_TOKENS(open_pieces({scheme("first")}).encode("a<s>a"), {3, 2, 3, 0});
  CHECK_TOKENS(open_pieces({scheme("never")}).encode("a<s>a"), {3, 0, 3, 0});
  CHECK_TOKENS(open_pieces({architecture("gemma3")}).encode("a<s>a"), {3, 0, 3, 0});
  CHECK_ERROR(InputError, open_pieces({scheme("last")}), "prepend_scheme is \"last\"");
}

BOOST_AUTO_TEST_CASE(normalizers_are_run_or_refused) {
  // The bytes of a composed e with an acute accent.
  const Tokenizer composing =
      open_with({{"\u00C3", kNormal}, {"\u00A9", kNormal}}, {switched_on("normalizer.nfc")});
  CHECK_TOKENS(composing.encode("e\u0301"), {3, 4});
  CHECK_ERROR(InputError, open_with({}, {switched_on("normalizer.lowercase")}),
              "normalizer.lowercase is not supported");
}

BOOST_AUTO_TEST_CASE(end_tokens_come_from_keys_and_spellings) {
  const std::string list = bytes::array_key("tokenizer.ggml.eos_token_ids", bytes::kU32,
                                            {bytes::u32(2), bytes::u32(99)});
  const Tokenizer tokenizer =
      open_with({{"<eos>", kNormal}, {"</s>", kControl}, {"<|file_sep|>", kUserDefined}},
                {id("eos", 99), id("eot", 0), id("fim_pad", 1), list});
  // A stale id gives way to </s>.
  CHECK_TOKENS(tokenizer.end_tokens(), {4, 0, 1, 2, 3, 5});
  CHECK_TOKENS(tokenizer.encode("3<eos>"), {0, 3});
}

BOOST_AUTO_TEST_CASE(tags_of_html_and_parts_of_a_turn_end_nothing) {
  const std::vector<std::pair<std::string, uint32_t>> tags{
      {"<bos>", kControl}, {"<eos>", kControl}, {"<s>", kUserDefined}, {"</s>", kUserDefined}};
  CHECK_TOKENS(open_with(tags, {id("bos", 3)}).end_tokens(), {4});
  CHECK_TOKENS(open_with(tags, {id("bos", 5)}).end_tokens(), {4, 6});
  CHECK_TOKENS(open_with({{"<|end|>", kControl}}).end_tokens(), {3});
  CHECK_TOKENS(open_with({{"<|end|>", kControl}, {"<|return|>", kControl}, {"<|call|>", kControl}})
                   .end_tokens(),
               {4, 5});
}

BOOST_AUTO_TEST_CASE(the_markers_of_phi3_take_in_the_space_after_them) {
  const std::vector<std::pair<std::string, uint32_t>> markers{{"<|user|>", kControl},
                                                              {"\u010A", kNormal}};
  CHECK_TOKENS(open_with(markers).encode("<|user|>\n3"), {3, 4, 0});
  CHECK_TOKENS(open_with(markers, {bytes::text_key("general.name", "Phi3")}).encode("<|user|>\n3"),
               {3, 0});
}

BOOST_AUTO_TEST_SUITE_END()
