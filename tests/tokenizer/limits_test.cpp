// Files that would take unbounded time or memory, or give an unreadable message.
#include <sys/stat.h>

#include "ferrule/error.hpp"
#include "folder.hpp"

using namespace ferrule;
using namespace ferrule::test;

namespace limits_test {

/// With commas between the copies.
std::string repeated(const std::string& item, size_t count) {
  std::string items = item;
  for (size_t index = 1; index < count; ++index) items.append(",").append(item);
  return items;
}

std::string sequence(const std::string& list, const std::string& steps) {
  return R"({"type": "Sequence", ")" + list + R"(": [)" + steps + "]}";
}

std::string replacing_a(const std::string& content) {
  return R"({"type": "Replace", "pattern": {"String": "a"}, "content": ")" + content + "\"}";
}

std::string splitting_at(const std::string& regex) {
  return R"({"type": "Split", "behavior": "Isolated", "pattern": {"Regex": ")" + regex + "\"}}";
}

}  // namespace limits_test

BOOST_FIXTURE_TEST_SUITE(limits_test, Folder)

BOOST_AUTO_TEST_CASE(steps_cannot_blow_a_text_up) {
  const auto doubling = [&](size_t times) {
    return open_stage("normalizer", sequence("normalizers", repeated(replacing_a("aa"), times)));
  };
  BOOST_TEST(doubling(4).encode(std::string(1000, 'a')).size() == 16'000U);
  BOOST_CHECK_THROW(doubling(5).encode(std::string(1000, 'a')), InputError);
  CHECK_ERROR(InputError, doubling(256).encode("a"), "tokenizer.json: its normalizers and");

  // Each piece stays short here, but their number doubles.
  const std::string prefixing =
      splitting_at(".") + R"(, {"type": "ByteLevel", "add_prefix_space": true})";
  CHECK_ERROR(
      InputError,
      open_stage("pre_tokenizer", sequence("pretokenizers", repeated(prefixing, 100))).encode("a"),
      "more than 16 times as long");
  CHECK_ERROR(InputError, open_stage("normalizer", replacing_a(std::string(65, 'b'))),
              "normalizer.content has 65 bytes, and the limit is 64");

  folder.write("tokenizer_config.json", R"({"added_tokens_decoder": {"6": {"content": "aa"}}})");
  CHECK_ERROR(InputError, doubling(256), "tokenizer.json: its normalizers");
}

BOOST_AUTO_TEST_CASE(patterns_cannot_run_away) {
  const Tokenizer runaway = open_stage("pre_tokenizer", splitting_at("(a|aa)+$"));
  BOOST_CHECK_THROW(runaway.encode(std::string(100, 'a') + "b"), InputError);
  CHECK_ERROR(InputError, runaway.encode(std::string(100, 'a') + "b"),
              R"("(a|aa)+$" fails on this text)");
  CHECK_ERROR(
      InputError,
      open_stage("pre_tokenizer", splitting_at(R"((?=(?1))(?(DEFINE)(ab\\K)))")).encode("ab"),
      "the pattern");
  CHECK_ERROR(InputError, open_stage("pre_tokenizer", splitting_at(std::string(16'385, 'a'))),
              "Regex has 16385 bytes, and the limit is 16384");
}

BOOST_AUTO_TEST_CASE(real_patterns_take_long_runs_of_one_character) {
  for (const char* name : {"gpt-2.gguf", "llama-bpe.json", "qwen2.json", "tekken.json"}) {
    const Tokenizer tokenizer = Tokenizer::open(fixture(name));
    for (const char letter : {' ', '\n', 'A', 'a', '!'}) {
      const std::string text = std::string(50'000, letter) + "1";
      BOOST_CHECK(tokenizer.decode(tokenizer.encode(text)) == text);
    }
  }
}

BOOST_AUTO_TEST_CASE(counts_have_limits) {
  CHECK_ERROR(InputError, open_edited(": 2", ": 100006"), "id 100006 is out of range for 6 tokens");
  CHECK_ERROR(InputError, open_edited("<s>", std::string(1025, 's')), "token 3 has 1025 bytes");
  const auto with_template = [&](size_t items, size_t ids) {
    return open_stage("post_processor",
                      R"({"type": "TemplateProcessing", "single": [{"Sequence": {}}, )" +
                          repeated(R"({"SpecialToken": {"id": "s"}})", items) +
                          R"(], "special_tokens": {"s": {"ids": [)" + repeated("3", ids) + "]}}}");
  };
  CHECK_ERROR(InputError, with_template(2, 129), "post_processor.single has more than 256 tokens");
  BOOST_TEST(with_template(2, 128).encode("").size() == 256U);
  CHECK_ERROR(InputError,
              open_with("config.json", R"({"eos_token_id": [)" + repeated("1", 1025) + "]}"),
              "config.json: eos_token_id[1024] is past the limit of 1024 end tokens");
  CHECK_ERROR(InputError, open_with("config.json", "[" + repeated("0", 2'000'000) + "]"),
              "config.json: it holds more than 2000000 values");
}

BOOST_AUTO_TEST_CASE(a_long_key_is_not_copied_into_each_value_below_it) {
  const std::string key(1'000'000, 'k');
  const std::string notes = "{\"" + key + "\": [" + repeated("0", 100'000) + "]}";
  BOOST_TEST(open_with("config.json", notes).size() == 6);
  BOOST_TEST(error_from<InputError>([&] { open_with("tokenizer.json", notes); }).size() < 1000U);
}

BOOST_AUTO_TEST_CASE(files_must_be_finite_utf8) {
  const std::string name = "chat_template.jinja";
  CHECK_ERROR(InputError, open_with(name, std::string(1'000'001, 'x')),
              "template has 1000001 bytes");
  CHECK_ERROR(InputError, open_with(name, "ab\xE9"), "jinja:1: the text is not UTF-8");
  CHECK_ERROR(InputError, open_with(name, std::string("\xFF\xFE{\0", 4)),
              "jinja:1: the text is not UTF-8");
  const std::filesystem::path file = folder.path() / name;
  std::filesystem::resize_file(file, 256'000'001);
  CHECK_ERROR(InputError, open(), "it has 256000001 bytes, and the limit is 256000000");
  std::filesystem::remove(file);
  BOOST_REQUIRE(mkfifo(file.c_str(), 0600) == 0);
  CHECK_ERROR(InputError, open(), "jinja: this is not a regular file");
  std::filesystem::remove(file);
  std::filesystem::create_symlink("absent", folder.path() / "tokenizer_config.json");
  CHECK_ERROR(InputError, open(), "tokenizer_config.json: cannot be read: No such file");
}

BOOST_AUTO_TEST_CASE(messages_escape_what_they_quote) {
  CHECK_ERROR(InputError, open_edited("BPE", R"(a\u0000\nb)"),
              R"(is "a\x00\x0ab", which is not supported)");
  CHECK_ERROR(InputError, open_edited("{", R"({"a\u0000b": 1, )"),
              R"("a\x00b" is 1, which is not supported)");
  const std::string unended = "{\"" + std::string(100'000, 'x');
  BOOST_TEST(error_from<InputError>([&] { open_with("tokenizer.json", unended); }).size() < 1000U);
}

BOOST_AUTO_TEST_CASE(nothing_is_misread) {
  CHECK_ERROR(InputError, open_edited("\"vocab\"", R"("vocab": {"c": 7}, "vocab")"),
              "vocab appears twice");
  CHECK_ERROR(InputError, open_edited("\"type\"", R"("dropout": "0.5", "type")"),
              "model.dropout is \"0.5\"");
  folder.write("tokenizer.json", std::string("\xEF\xBB\xBF") + kTiny);
  // Python's json module keeps the last of two.
  const std::string twice = R"({"bos_token": "<s>", "eos_token": "</s>", "bos_token": "b"})";
  BOOST_CHECK(open_with("tokenizer_config.json", twice).begin_token() == 1);
  CHECK_TOKENS(open().end_tokens(), {4, 5});
}

BOOST_AUTO_TEST_SUITE_END()
