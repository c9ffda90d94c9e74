// Tokens that are declared outside tokenizer.json. The ids are those of transformers.

#include "ferrule/detail/markup.hpp"
#include "folder.hpp"

using namespace ferrule;
using namespace ferrule::test;

BOOST_FIXTURE_TEST_SUITE(side_files_test, Folder)

BOOST_AUTO_TEST_CASE(published_markers_are_single_tokens) {
  for (const char* name : {"special-in-config", "special-in-added-tokens"}) {
    const Tokenizer tokenizer = Tokenizer::open(fixture(name));
    CHECK_TOKENS(tokenizer.encode("<|im_start|>a<|im_end|>"), {258, 64, 259});
    CHECK_TOKENS(tokenizer.end_tokens(), {257, 259});
  }
}

BOOST_AUTO_TEST_CASE(tokens_with_a_role_are_special) {
  const Tokenizer tokenizer = open_with("tokenizer_config.json", R"({
      "additional_special_tokens": ["<x>", {"content": "<y>"}], "image_token": "<i>",
      "pad_token": "<p>", "eos_token": "<e>", "unk_token": "", "add_bos_token": false})");
  CHECK_TOKENS(tokenizer.encode("<e><p><i><x><y>a"), {6, 7, 8, 9, 10, 0});
  BOOST_TEST(tokenizer.decode(Tokens{6, 7, 8, 9, 10, 0}) == "a");
  CHECK_TOKENS(tokenizer.end_tokens(), {6, 5, 4});
}

BOOST_AUTO_TEST_CASE(a_models_own_roles_may_be_in_a_table) {
  const Tokenizer tokenizer = open_with(
      "tokenizer_config.json", R"({"model_specific_special_tokens": {"image_token": "<i>"}})");
  CHECK_TOKENS(tokenizer.encode("<i>a"), {6, 0});
}

BOOST_AUTO_TEST_CASE(the_configuration_may_keep_special_tokens_as_text) {
  const auto open_splitting = [&](const std::string& value) {
    return open_with("tokenizer_config.json",
                     R"({"pad_token": "bb", "split_special_tokens": )" + value + "}");
  };
  CHECK_TOKENS(open_splitting("false").encode("bb"), {6});
  const Tokenizer splitting = open_splitting("true");
  CHECK_TOKENS(splitting.encode("bb"), {1, 1});
  BOOST_TEST(detail::Markup{splitting}.find_markers("bb").size() == 1U);
  CHECK_ERROR(InputError, open_splitting("1"), "tokenizer_config.json: split_special_tokens");
}

BOOST_AUTO_TEST_CASE(the_older_files_count_without_a_table_in_the_configuration) {
  folder.write("added_tokens.json", R"({"<y>": 7, "<x>": 6})");
  folder.write("special_tokens_map.json",
               R"({"bos_token": {"content": "<x>"}, "eos_token": "<y>"})");
  const Tokenizer older = open_with("tokenizer_config.json", R"({"bos_token": "<s>"})");
  CHECK_TOKENS(older.encode("<x>a<y>"), {6, 0, 7});
  BOOST_CHECK(older.begin_token() == 6);
  CHECK_TOKENS(older.end_tokens(), {7, 5, 4});
  BOOST_TEST(older.decode(Tokens{6, 0, 7}) == "a");

  const Tokenizer newer =
      open_with("tokenizer_config.json", R"({"bos_token": "<s>", "added_tokens_decoder": {}})");
  BOOST_CHECK(newer.begin_token() == 3 && !newer.find("<x>"));
}

BOOST_AUTO_TEST_CASE(a_spelling_counts_for_more_than_its_id) {
  const Tokenizer tokenizer = open_with("tokenizer_config.json", R"({"added_tokens_decoder": {
      "1": {"content": "<x>"}, "9": {"content": "</s>", "special": true, "rstrip": true}}})");
  CHECK_TOKENS(tokenizer.encode("b<x></s>"), {1, 6, 4});
  BOOST_TEST(tokenizer.size() == 7);
}

BOOST_AUTO_TEST_CASE(a_letter_that_pads_stays_text) {
  const Tokenizer tokenizer = open_with("tokenizer_config.json", R"({"pad_token": "b"})");
  CHECK_TOKENS(tokenizer.encode("ab"), {0, 1});
  CHECK_TOKENS(tokenizer.encode("ab", {.parse_special = false}), {0, 1});
}

BOOST_AUTO_TEST_CASE(a_tokenizer_saved_with_an_adapter_replaces_that_of_the_model) {
  folder.write("generation_config.json", R"({"eos_token_id": 2})");
  folder.write("chat_template.jinja", "the model's");
  const TempDir adapter;
  const auto open_adapted = [&] { return Tokenizer::open(folder.path(), adapter.path()); };
  CHECK_TOKENS(open_adapted().end_tokens(), {2, 5, 4});

  adapter.write("tokenizer.json", kTiny);
  adapter.write("tokenizer_config.json", R"({"eos_token": "<s>"})");
  CHECK_TOKENS(open_adapted().end_tokens(), {3, 2, 5, 4});
  BOOST_CHECK(open_adapted().chat_template() == "the model's");
  adapter.write("chat_template.jinja", "the adapter's");
  BOOST_CHECK(open_adapted().chat_template() == "the adapter's");
  CHECK_ERROR(InputError, Tokenizer::open(folder.path(), adapter.path() / "absent"),
              "no such folder");
}

BOOST_AUTO_TEST_CASE(a_bad_side_file_is_named) {
  CHECK_ERROR(InputError, open_with("added_tokens.json", R"({"<x>": "6"})"),
              "added_tokens.json: <x> must be an integer");
  CHECK_ERROR(InputError, open_with("added_tokens.json", R"({"<x>": 4000000000})"),
              "id 4000000000 is out of range");
  CHECK_ERROR(InputError, open_with("special_tokens_map.json", R"({"pad_token": 0})"),
              "special_tokens_map.json: pad_token must be a text");
}

BOOST_AUTO_TEST_SUITE_END()
