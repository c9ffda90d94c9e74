#include "ferrule/detail/markup.hpp"
#include "ferrule/error.hpp"
#include "folder.hpp"

using namespace ferrule;
using namespace ferrule::test;

BOOST_FIXTURE_TEST_SUITE(files_test, Folder)

BOOST_AUTO_TEST_CASE(tokenizer_json_is_enough) {
  const Tokenizer tokenizer = open();
  CHECK_TOKENS(tokenizer.encode("bab<s>a"), {1, 2, 3, 0});
  BOOST_TEST(tokenizer.decode(Tokens{1, 2, 3, 0}) == "b ab a");
  BOOST_TEST(tokenizer.size() == 6);
  BOOST_TEST(tokenizer.spelling(4) == "</s>");
  BOOST_CHECK(!tokenizer.find("ba") && !tokenizer.begin_token() && !tokenizer.chat_template());
}

BOOST_AUTO_TEST_CASE(end_tokens_come_from_every_file) {
  folder.write("tokenizer_config.json", R"({"eos_token": {"content": "</s>"}})");
  folder.write("generation_config.json", R"({"eos_token_id": [4, 1], "bos_token_id": 3})");
  const Tokenizer tokenizer = open_with("config.json", R"({"text_config": {"eos_token_id": 0}})");
  CHECK_TOKENS(tokenizer.end_tokens(), {4, 1, 0, 5});
  BOOST_CHECK(tokenizer.begin_token() == 3);
  BOOST_CHECK(!open_with("tokenizer_config.json", R"({"bos_token": null})").begin_token());
}

BOOST_AUTO_TEST_CASE(the_begin_token_is_added_once) {
  folder.write("tokenizer_config.json", R"({"bos_token": "<s>", "add_bos_token": true})");
  CHECK_TOKENS(open().encode("a"), {3, 0});
  CHECK_TOKENS(open().encode("a", {.add_special = false}), {0});
  CHECK_TOKENS(open_with("tokenizer.json", read_file(fixture("llama2.json"))).encode(""), {1});
}

BOOST_AUTO_TEST_CASE(the_configuration_may_add_tokens) {
  const Tokenizer tokenizer =
      open_with("tokenizer_config.json", R"({"added_tokens_decoder": {"8": {"content": "<x>"}}})");
  CHECK_TOKENS(tokenizer.encode("a<x>"), {0, 8});
}

BOOST_AUTO_TEST_CASE(chat_templates) {
  const std::string file = "tokenizer_config.json";
  BOOST_CHECK(open_with("chat_template.json", R"({"chat_template": "old"})").chat_template() ==
              "old");
  BOOST_CHECK(open_with(file, R"({"chat_template": "one"})").chat_template() == "one");
  const std::string list = R"({"chat_template": [{"name": "tools", "template": "other"},
                                                 {"name": "default", "template": "two"}]})";
  BOOST_CHECK(open_with(file, list).chat_template() == "two");
  BOOST_CHECK(open_with("chat_template.jinja", "three").chat_template() == "three");
}

BOOST_AUTO_TEST_CASE(a_chat_knows_the_tokens_by_their_roles) {
  const Tokenizer tokenizer = open_with("tokenizer_config.json", R"({"bos_token": null,
      "eos_token": {"content": "</s>"}, "image_token": "<s>",
      "extra_special_tokens": {"turn_token": "<end_of_turn>"}})");
  const std::map<std::string, std::string> expected{
      {"eos_token", "</s>"}, {"image_token", "<s>"}, {"turn_token", "<end_of_turn>"}};
  BOOST_CHECK(detail::Markup{tokenizer}.chat_settings().token_variables == expected);
}

BOOST_AUTO_TEST_CASE(gguf_metadata) {
  const Tokenizer tokenizer = Tokenizer::open(fixture("qwen2.gguf"));
  BOOST_CHECK(tokenizer.begin_token() == 1);
  CHECK_TOKENS(tokenizer.end_tokens(), {2, 3, 4});
  BOOST_CHECK(tokenizer.chat_template() == "{{ messages }}");
}

BOOST_AUTO_TEST_CASE(the_padding_and_truncation_of_training_are_not_applied) {
  const Tokenizer tuned = open_edited(
      "{", R"({"truncation": {"max_length": 1}, "padding": {"strategy": {"Fixed": 9}},)");
  BOOST_TEST(tuned.encode("aaa").size() == 3);
}

BOOST_AUTO_TEST_CASE(unknown_settings_are_named) {
  for (const char* stage : {"normalizer", "pre_tokenizer", "post_processor", "decoder"}) {
    CHECK_ERROR(InputError, open_stage(stage, R"({"type": "Novel"})"),
                std::string("tokenizer.json: ") + stage + ".type is \"Novel\"");
  }
  CHECK_ERROR(InputError, open_stage("normalizer", R"({"type": "NFC", "twice": true})"),
              "normalizer.twice");
  CHECK_ERROR(InputError, open_edited("BPE", "Unigram"), "model.type is \"Unigram\"");
  CHECK_ERROR(InputError, open_edited("\"type\"", R"("dropout": 0.5, "type")"),
              "model.dropout is 0.5");
  CHECK_ERROR(InputError, open_edited("{", R"({"novel": {},)"), "novel is not supported");
  CHECK_ERROR(InputError, open_edited_gguf("gpt2", "bert"),
              "edited.gguf: tokenizer.ggml.model is \"bert\"");
  CHECK_ERROR(InputError, open_edited_gguf("gpt-2", "novel"), "tokenizer.ggml.pre is \"novel\"");

  const std::string split = R"({"type": "Split", "behavior": "Isolated", "pattern": {"Regex": )";
  CHECK_ERROR(InputError, open_stage("pre_tokenizer", split + R"("(a"}})"), "\"(a\" is not valid");
  CHECK_ERROR(InputError, open_stage("pre_tokenizer", split + R"("\\w+"}})"), "\\w in the pattern");
}

BOOST_AUTO_TEST_CASE(ids_and_merges_are_checked) {
  CHECK_ERROR(InputError, open_edited("a b", "b a"), "\"ba\" is not in the vocabulary");
  CHECK_ERROR(InputError, open_edited("a b", "ab"), "not two tokens");
  CHECK_ERROR(InputError, open_edited("\"a b\"", "[\"a\"]"), "merge 0 is not a pair");
  CHECK_ERROR(InputError, open_edited("\"a b\"", "7"), "model.merges must hold");
  CHECK_ERROR(InputError, open_edited(": 2", ": 1"), "both have the id 1");
  CHECK_ERROR(InputError, open_edited(": 2", ": -2"), "id -2 is out of range");
  CHECK_ERROR(InputError, open_edited(": 2", ": 4000000000"), "id 4000000000 is out of range");
  CHECK_ERROR(InputError, open_edited(": 2", ": []"), "id of \"ab\" must be an integer");
  CHECK_ERROR(InputError, open_edited(": 3", ": 0"), "which belongs to \"a\"");
  CHECK_ERROR(InputError, open_edited_gguf("h e", "h\te"), "not two tokens");
}

BOOST_AUTO_TEST_CASE(word_piece_is_known_without_its_type) {
  const std::string settings =
      R"("unk_token": "<s>", "continuing_subword_prefix": "", "max_input_chars_per_word": 4)";
  const std::string json = replaced(kTiny, R"("type": "BPE", "merges": ["a b"])", settings);
  CHECK_TOKENS(open_with("tokenizer.json", json).encode("abba"), {2, 1, 0});
  CHECK_TOKENS(open().encode("abbab"), {3});
  CHECK_ERROR(InputError,
              open_with("tokenizer.json", replaced(json, ": \"<s>\", \"cont", ": \"?\", \"cont")),
              "model.unk_token is \"?\"");
  CHECK_ERROR(
      InputError,
      open_with("tokenizer.json", replaced(json, "\"ab\"", '"' + std::string(257, 'a') + '"')),
      "the token 2 has 257 bytes");
}

BOOST_AUTO_TEST_CASE(a_tekken_json_is_checked) {
  const std::string json = read_file(fixture("mistral/tekken.json"));
  BOOST_TEST(open_with("tekken.json", json).size() == 6);  // tokenizer.json comes first.
  std::filesystem::remove(folder.path() / "tokenizer.json");
  BOOST_TEST(open().size() == 384);
  BOOST_TEST(open().spelling(39) == "<SPECIAL_39>");
  const auto edited = [&](const std::string& from, const std::string& to) {
    return open_with("tekken.json", replaced(json, from, to));
  };
  CHECK_ERROR(InputError, edited("\"v7\"", "\"v99\""), "tekken.json: config.version is \"v99\"");
  CHECK_ERROR(InputError, edited("AA==", "A?=="), "vocab[0].token_bytes is not base64");
  CHECK_ERROR(InputError, edited("AA==", "AAA="), "vocab[0] must be the byte 0");
  CHECK_ERROR(InputError, edited("AA==", "AQ=="), "is listed twice");
  CHECK_ERROR(InputError, edited("\"rank\":1,", "\"rank\":2,"), "vocab[1].rank is 2");
  CHECK_ERROR(InputError, edited(":384", ":9999"), "default_vocab_size is 9999");
}

BOOST_AUTO_TEST_CASE(stale_ids_are_left_out) {
  const Tokenizer tokenizer =
      open_with("config.json", R"({"eos_token_id": [6, 1, -1], "bos_token_id": 128000})");
  CHECK_TOKENS(tokenizer.end_tokens(), {1, 5, 4});
  BOOST_CHECK(!tokenizer.begin_token());
}

BOOST_AUTO_TEST_CASE(damaged_files) {
  CHECK_ERROR(InputError, open_with("tokenizer.json", std::string(kTiny, 100)), "not valid JSON");
  CHECK_ERROR(InputError, open_with("tokenizer.json", "version https://git-lfs"),
              "Git LFS pointer");
  CHECK_ERROR(InputError, open_with("tokenizer.json", std::string(100000, '[')), "nest more than");
  CHECK_ERROR(InputError, open_with("tokenizer.json", "{}"), "model is missing");
  std::filesystem::remove(folder.path() / "tokenizer.json");
  CHECK_ERROR(InputError, open(), "tokenizer.json: cannot be read");
  BOOST_CHECK_THROW(Tokenizer::open(folder.path() / "missing.gguf"), InputError);
}

BOOST_AUTO_TEST_SUITE_END()
