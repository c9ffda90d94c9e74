#include <unistd.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cstring>
#include <functional>
#include <nlohmann/json.hpp>
#include <sstream>

#include "run.hpp"
#include "support/files.hpp"

using namespace ferrule::test;
using nlohmann::json;

namespace generate_test {

using Words = std::vector<std::string>;
using Tokens = std::vector<int>;

const std::string kFolder = source_dir() / "tests/language/fixtures/llama3";
const std::string kGguf = kFolder + ".gguf";
constexpr size_t kVocabulary = 272;
/// "hello" by the fixture's merges: he, ll, o.
const Tokens kHello{261, 267, 82};

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

json result_of(const Words& words) {
  const Outcome outcome = run_ferrule(words + Words{"--json"});
  BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return json::parse(outcome.out);
}

Tokens tokens_of(const Words& words) { return result_of(words).at("tokens"); }

Words hello(const std::string& model = kFolder) { return {"generate", model, "--prompt", "hello"}; }

/// Long enough to meet nearly every token.
const Words kRamble{"--temperature", "100", "--max-tokens", "500", "--ignore-eos"};

bool has_under_256_gib(boost::unit_test::test_unit_id /*test*/) {
  return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < int64_t{256} << 30;
}

/// A copy of the model's folder, to change.
struct Copy {
  Copy() { std::filesystem::copy(kFolder, folder.path()); }
  void edit(const std::string& name, const std::function<void(json&)>& change) const {
    json contents = json::parse(read_file(folder.path() / name));
    change(contents);
    folder.write(name, contents.dump());
  }

  TempDir folder;
  std::string path = folder.path();
};

}  // namespace generate_test

BOOST_AUTO_TEST_SUITE(generate_test)

BOOST_AUTO_TEST_CASE(guesses_from_the_text_or_from_a_draft) {
  const Words words = hello() + Words{"--max-tokens", "60", "--ignore-eos"};
  const json plain = result_of(words + Words{"--guesses", "0"});
  BOOST_TEST(plain.at("guesses") == 0);
  for (const Words& more : {Words{}, Words{"--draft", kGguf}}) {
    const json guessed = result_of(words + more);
    BOOST_TEST(guessed.at("tokens") == plain.at("tokens"));
    BOOST_TEST(guessed.at("right_guesses").get<int>() > 0);
  }
  check_refused(words + Words{"--draft", source_dir() / "tests/tokenizer/fixtures/gpt-2.gguf"},
                "has another tokenizer");
  check_refused(words + Words{"--draft", "/nonexistent"}, "--draft: ");
  check_refused(words + Words{"--draft", kGguf, "--guesses", "0"}, "no use with --guesses 0");
  check_refused(words + Words{"--guesses", "12"}, "--guesses");
}

BOOST_AUTO_TEST_CASE(prints_text_or_json) {
  const Words limit{"--max-tokens", "8", "--ignore-eos"};
  const json result = result_of(hello() + limit);
  BOOST_TEST(result.at("prompt_tokens").get<Tokens>() == kHello);
  BOOST_TEST(result.at("tokens").size() == 8);
  BOOST_TEST(result.at("stop_reason") == "max_tokens");
  BOOST_TEST(result.at("prompt_tokens_per_second").get<double>() > 0);
  BOOST_TEST(result.at("tokens_per_second").get<double>() > 0);
  BOOST_TEST(result_of(hello(kGguf) + limit).at("tokens") == result.at("tokens"));

  const TempDir folder;
  const Outcome plain = run_ferrule(
      Words{"generate", kFolder, "--prompt-file", folder.write("prompt", "hello")} + limit);
  BOOST_TEST(plain.out == result.at("text").get<std::string>() + "\n");
  check_contains(plain.err, "generated: 8 tokens at ");
}

BOOST_AUTO_TEST_CASE(a_seed_repeats_a_run) {
  const Words greedy = hello() + Words{"--max-tokens", "16", "--ignore-eos"};
  const Words warm = greedy + Words{"--temperature", "5", "--seed"};
  BOOST_TEST(tokens_of(warm + Words{"1"}) == tokens_of(warm + Words{"1"}));
  BOOST_TEST(tokens_of(warm + Words{"1"}) != tokens_of(warm + Words{"2"}));
  BOOST_TEST(tokens_of(warm + Words{"1", "--top-k", "1"}) == tokens_of(greedy));
  BOOST_TEST(tokens_of(warm + Words{"1", "--top-p", "0.001"}) == tokens_of(greedy));
}

BOOST_AUTO_TEST_CASE(flags_go_over_the_models_settings) {
  const Copy model;
  model.edit("generation_config.json", [](json& config) {
    config.update({{"do_sample", true}, {"temperature", 5}, {"max_new_tokens", 16}});
  });
  const Words own = hello(model.path) + Words{"--ignore-eos"};
  const Words bare = hello() + Words{"--ignore-eos", "--max-tokens", "16"};
  BOOST_TEST(tokens_of(own) == tokens_of(bare + Words{"--temperature", "5", "--top-k", "50"}));
  BOOST_TEST(tokens_of(own) != tokens_of(own + Words{"--seed", "1"}));
  BOOST_TEST(tokens_of(own + Words{"--temperature", "0"}) == tokens_of(bare));
  BOOST_TEST(tokens_of(own + Words{"--min-p", "1"}) == tokens_of(bare));
  BOOST_TEST(tokens_of(own + Words{"--ignore-model-settings", "--max-tokens", "16"}) ==
             tokens_of(bare));
  check_contains(run_ferrule(own).err, "max_new_tokens ended the text");
}

BOOST_AUTO_TEST_CASE(a_chat_samples_by_default) {
  const Words chat = hello(kGguf) + Words{"--chat", "--max-tokens", "16", "--ignore-eos"};
  BOOST_TEST(tokens_of(chat) != tokens_of(chat + Words{"--seed", "1"}));
}

BOOST_AUTO_TEST_CASE(penalizes_repetition) {
  const Words five = hello() + Words{"--max-tokens", "5", "--repeat-penalty", "1.5"};
  BOOST_TEST(tokens_of(five) == (Tokens{185, 237, 79, 50, 226}));  // as transformers does
  BOOST_TEST(tokens_of(five + Words{"--repeat-last-n", "1"}) != tokens_of(five));
}

BOOST_AUTO_TEST_CASE(stops_before_the_first_stop_string) {
  const std::string whole = result_of(hello() + kRamble).at("text");
  for (const Words& stops : {Words{"e", "-"}, Words{"-", "e"}}) {
    const json result = result_of(
        Words{"generate", "--stop", stops[0], "--stop", stops[1], kFolder, "--prompt", "hello"} +
        kRamble);
    BOOST_TEST(result.at("text") == whole.substr(0, whole.find_first_of("e-")));
    BOOST_TEST(result.at("stop_reason") == "stop_string");
  }
}

BOOST_AUTO_TEST_CASE(saves_the_logits_that_choose_the_first_token) {
  const TempDir folder;
  const std::string path = folder.path() / "logits.npy";
  const Tokens tokens = tokens_of(hello() + Words{"--max-tokens", "3", "--save-logits", path});
  const std::string bytes = read_file(path);
  check_contains(bytes, "'<f4'");
  check_contains(bytes, "(272,)");
  std::vector<float> logits(kVocabulary);
  const size_t size = kVocabulary * sizeof(float);
  std::memcpy(logits.data(), bytes.data() + bytes.size() - size, size);
  BOOST_TEST(logits.at(tokens.at(0)) == std::ranges::max(logits));
}

BOOST_AUTO_TEST_CASE(stops_at_any_end_token) {
  const Tokens all = tokens_of(hello() + kRamble);
  const Copy model;
  model.edit("generation_config.json", [&](json& config) { config["eos_token_id"] = {2, all[4]}; });
  const json result = result_of(hello(model.path) + Words{"--temperature", "100"});
  BOOST_TEST(result.at("tokens").get<Tokens>() == Tokens(all.begin(), all.begin() + 5));
  BOOST_TEST(result.at("stop_reason") == "end_token");
  BOOST_TEST(tokens_of(hello(model.path) + kRamble) == all);
}

BOOST_AUTO_TEST_CASE(stops_with_a_note_when_the_context_is_full) {
  const Outcome outcome = run_ferrule(hello() + Words{"--context", "8", "--ignore-eos", "--json"});
  BOOST_TEST(outcome.status == 0);
  BOOST_TEST(json::parse(outcome.out).at("tokens").size() == 6);
  check_contains(outcome.err, "the context of 8 tokens is full");
}

BOOST_AUTO_TEST_CASE(survives_a_padded_vocabulary) {
  const Copy model;
  model.edit("tokenizer.json", [](json& tokenizer) {
    tokenizer["model"]["merges"] = json::array();
    std::erase_if(tokenizer["model"]["vocab"].get_ref<json::object_t&>(),
                  [](const auto& entry) { return entry.second >= 260; });
  });
  BOOST_TEST(std::ranges::max(tokens_of(hello(model.path) + kRamble)) >= 260);
}

BOOST_AUTO_TEST_CASE(keeps_control_characters_from_a_terminal,
                     *boost::unit_test::precondition(can_open_terminal)) {
  const auto has_controls = [](const std::string& text) {
    return std::ranges::any_of(text, [](char byte) {
      return static_cast<uint8_t>(byte) < ' ' && byte != '\n' && byte != '\r' && byte != '\t';
    });
  };
  BOOST_TEST(has_controls(run_ferrule(hello() + kRamble).out));
  const std::string shown = ferrule_on_screen(hello() + kRamble);
  BOOST_TEST(!has_controls(shown));
  check_contains(shown, "\\x1");
}

BOOST_AUTO_TEST_CASE(holds_a_piped_conversation) {
  const Words chat{"generate", kGguf, "--chat", "--system", "Hi", "--max-tokens", "4"};
  const Outcome outcome = pipe_to_ferrule(chat + Words{"--json"}, "hello\r\n\nagain");
  BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  std::istringstream lines(outcome.out);
  json first;
  json second;
  lines >> first >> second;
  const json alone = result_of(chat + Words{"--prompt", "hello"});
  BOOST_TEST(first.at("prompt_tokens") == alone.at("prompt_tokens"));
  BOOST_TEST(first.at("tokens") == alone.at("tokens"));
  BOOST_TEST(second.at("reused_tokens") >= first.at("prompt_tokens").size() - 1);
  BOOST_TEST(pipe_to_ferrule(chat, "\n").status == 2);

  const Outcome marked = pipe_to_ferrule(chat + Words{"--json"}, "\uFEFFhello");
  BOOST_TEST(json::parse(marked.out).at("prompt_tokens") == alone.at("prompt_tokens"));
  for (const std::string& wide : {std::string("\xFF\xFEh\0", 4), std::string("h\0i\0", 4)}) {
    check_contains(pipe_to_ferrule(chat, wide).err, "standard input:1: the text is not UTF-8");
  }
}

BOOST_AUTO_TEST_CASE(a_conversation_goes_on_when_its_context_is_full) {
  const Outcome outcome = pipe_to_ferrule(
      {"generate", kGguf, "--chat", "--context", "64", "--ignore-eos", "--json"}, "hello\nagain");
  BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  check_contains(outcome.err, "dropped 1 turn from its start");
  check_contains(outcome.out, R"("dropped_turns": 1)");
}

BOOST_AUTO_TEST_CASE(a_chat_takes_messages_and_variables) {
  const Copy model;
  model.folder.write("chat_template.jinja", "{{ [a, b] }}{{ messages|join('/', 'content') }}");
  const std::string file =
      model.folder.write("chat.json",
                         "\uFEFF"
                         R"({"a": 1, "b": 2, "messages": [{"role": "user", "content": "c"}]})");
  const Words render{"tokenize", model.path, "--messages", file, "--render"};
  BOOST_TEST(run_ferrule(render + Words{"--system", "s", "d"}).out == "[1, 2]s/c/d");
  for (const auto& [given, read] :
       std::vector<std::pair<std::string, std::string>>{{"false", "False"},
                                                        {"False", "False"},
                                                        {"low", "'low'"},
                                                        {"\"1\"", "'1'"},
                                                        {"[1]", "[1]"}}) {
    BOOST_TEST(result_of(render + Words{"--var", "a=" + given, "--var", "b="}).at("text") ==
               "[" + read + ", '']c");
  }
  check_contains(run_ferrule(render + Words{"--var", "e=1"}).err, "does not use \"e\"");
  const Words generate{"generate", model.path, "--messages", file, "--max-tokens", "1"};
  BOOST_TEST(result_of(generate).at("prompt_tokens").get<Tokens>() == tokens_of(render));

  check_refused(render + Words{"--var", "a"}, "--var must be NAME=VALUE");
  check_refused(render + Words{"--var", "a=[1"}, "--var: ");
  check_refused(hello() + Words{"--var", "a=1"}, "--var needs --chat");
  model.folder.write("chat.json", R"([{"role": "system", "content": "s"}])");
  check_refused(render + Words{"--system", "s"}, "has a system prompt already");
  model.folder.write("chat.json", R"([{"content": "c"}])");
  check_refused(render, "chat.json: message 1: ");
}

BOOST_AUTO_TEST_CASE(a_chat_has_one_begin_token) {
  const Copy model;
  const auto chat = [&] { return tokens_of({"tokenize", model.path, "hello", "--chat"}); };
  Tokens wanted = chat();
  wanted.insert(wanted.begin(), 0);
  model.edit("tokenizer_config.json", [](json& config) {
    config["bos_token"] = "<|endoftext|>";
    config["chat_template"] = "{{ bos_token }}" + config["chat_template"].get<std::string>();
  });
  BOOST_TEST(chat() == wanted);
  model.edit("tokenizer_config.json", [](json& config) { config["add_bos_token"] = true; });
  model.edit("tokenizer.json", [](json& tokenizer) {
    tokenizer["post_processor"] = json::parse(R"({"type": "TemplateProcessing", "pair": [],
      "single": [{"SpecialToken": {"id": "<|endoftext|>"}}, {"Sequence": {"id": "A"}}],
      "special_tokens": {"<|endoftext|>": {"ids": [0], "tokens": ["<|endoftext|>"]}}})");
  });
  BOOST_TEST(tokens_of({"tokenize", model.path, ""}) == Tokens{0});
  BOOST_TEST(chat() == wanted);
}

BOOST_AUTO_TEST_CASE(refuses_bad_input_before_generating) {
  const Copy model;
  check_refused({"generate", kFolder}, "give --prompt");
  check_refused({"generate", kFolder, "--prompt", ""}, "the prompt is empty");
  check_refused({"generate", kFolder, "--prompt", "\xff"}, "UTF-8");
  check_refused({"generate", kFolder, "--prompt-file", model.path}, "--prompt-file: cannot read");
  check_refused({"generate", kFolder, "--prompt-file", model.folder.write("p.txt", "a\ncaf\xe9")},
                "p.txt:2: the text is not UTF-8");
  check_refused(hello() + Words{"--prompt-file", "x"}, "not both");
  check_refused(hello() + Words{"--system", "x"}, "--system needs --chat");
  check_refused(hello() + Words{"--context", "2"}, "has 3 tokens but the context holds 2");
  check_refused(hello() + Words{"--temperature", "-1"}, "--temperature must be");
  check_refused(hello() + Words{"--top-p", "nan"}, "--top-p must be a number from 0 to 1");
  check_refused(hello() + Words{"--min-p", "2"}, "--min-p must be a number from 0 to 1");
  check_refused(hello() + Words{"--repeat-penalty", "0"}, "--repeat-penalty must be");
  check_refused(hello() + Words{"--stop", ""}, "a stop string cannot be empty");
  check_refused(hello() + Words{"--backend", "void"}, "holds no values");
  for (const char* name : {"/absent/logits.npy", "/model.safetensors"}) {
    check_refused(hello() + Words{"--save-logits", model.path + name}, "--save-logits: cannot");
  }
  check_refused(hello(model.path + "/absent.gguf"), "absent.gguf");

  model.edit("tokenizer_config.json", [](json& config) { config["chat_template"] = "{{ x.y }}"; });
  check_refused(hello(model.path) + Words{"--chat"}, "chat template: line 1: \"x\" is undefined");
  model.edit("tokenizer_config.json", [](json& config) { config.erase("chat_template"); });
  check_refused(hello(model.path) + Words{"--chat"}, "no chat template");
}

BOOST_AUTO_TEST_CASE(weights_that_are_not_finite_are_blamed_on_their_file) {
  const Copy model;
  std::string file = read_file(model.folder.path() / "model.safetensors");
  uint64_t header_bytes = 0;
  std::memcpy(&header_bytes, file.data(), sizeof header_bytes);
  const size_t start = sizeof header_bytes + header_bytes;
  file.replace(start, file.npos, file.size() - start, '\xFF');  // NaN in every float format
  model.folder.write("model.safetensors", file);
  check_refused(hello(model.path), model.path + ": sample: the logit of token 0 is NaN");
}

BOOST_AUTO_TEST_CASE(tokenize_prints_the_ids) {
  const TempDir folder;
  BOOST_TEST(run_ferrule({"tokenize", kGguf, "hello"}).out == "261 267 82\n");
  BOOST_TEST(tokens_of({"tokenize", kFolder, "--prompt-file", folder.write("text", "hello")}) ==
             kHello);
  const std::string marked = folder.write("marked", "\xEF\xBB\xBFhello");
  BOOST_TEST(tokens_of({"tokenize", kFolder, "--prompt-file", marked}) == kHello);
  // <|im_start|> user \n he ll o <|im_end|> \n <|im_start|> a s s i st a n t \n
  const Tokens chat{1, 270, 202, 261, 267, 82, 2, 202, 1, 68, 86, 86, 76, 271, 68, 81, 87, 202};
  BOOST_TEST(tokens_of({"tokenize", kFolder, "hello", "--chat"}) == chat);
  check_refused({"tokenize", kFolder}, "give a TEXT or --prompt-file");
}

BOOST_AUTO_TEST_CASE(a_text_may_look_like_syntax) {
  // A printable byte's token is its code less 29.
  BOOST_TEST(tokens_of({"tokenize", kFolder, "++"}) == (Tokens{14, 14}));
  BOOST_TEST(run_ferrule({"tokenize", kFolder, "--", "-x"}).out == "16 91\n");
  const json result = result_of({"generate", kFolder, "--max-tokens", "0", "--prompt", "--seed="});
  BOOST_TEST(result.at("prompt_tokens").back() == 32);
  BOOST_TEST(run_ferrule({"tokenize", kFolder, "--", "--prompt-file="}).out.ends_with(" 32\n"));
  const Words chat{"tokenize", kFolder, "hello", "--chat"};
  BOOST_TEST(tokens_of(chat + Words{"--system="}) == tokens_of(chat + Words{"--system", ""}));
}

BOOST_AUTO_TEST_CASE(the_cache_may_be_f32) {
  const auto cache_bytes = [](const std::string& type) {
    return result_of({"plan", kFolder, "--context", "64", "--cache", type}).at("cache_bytes");
  };
  BOOST_TEST(cache_bytes("f16") == 2 * 2 * 64 * 16 * 2);
  BOOST_TEST(cache_bytes("f32") == 2 * 2 * 64 * 16 * 4);

  const TempDir folder;
  const auto logits = [&](const Words& more) {
    const std::string path = folder.path() / "logits.npy";
    result_of(hello() + Words{"--max-tokens", "1", "--save-logits", path} + more);
    return read_file(path);
  };
  BOOST_CHECK(logits({}) == logits({"--cache", "f16"}));
  BOOST_CHECK(logits({}) != logits({"--cache", "f32"}));
  check_contains(run_ferrule({"--help", "generate"}).out, "--cache");
  check_refused(hello() + Words{"--cache", "q8_0"}, "--cache");
}

BOOST_AUTO_TEST_CASE(a_cache_larger_than_the_machine_is_not_started,
                     *boost::unit_test::precondition(has_under_256_gib)) {
  const Copy model;
  model.edit("config.json", [](json& config) { config["max_position_embeddings"] = INT32_MAX; });
  // Keys and values of two layers, in rows of 16 floats: 256 bytes a token.
  const Words longest = hello(model.path) + Words{"--context", "2147483647", "--cache", "f32"};
  BOOST_TEST(tokens_of(longest + Words{"--max-tokens", "2"}).size() == 2);
  const Outcome outcome = run_ferrule(longest);
  BOOST_TEST(outcome.status == 1);
  check_contains(outcome.err, "out of memory: the cache needs about 524288.0 MiB");
}

BOOST_AUTO_TEST_CASE(plan_needs_no_tokenizer) {
  const Copy model;
  model.folder.write("tokenizer.json", "broken");
  const json plan = result_of({"plan", model.path, "--context", "64"});
  // Tied embeddings, the last norm, and two layers of attention, feed-forward and norms.
  constexpr int kParameters = 272 * 32 + 32 + 2 * (2 * 32 * 32 + 2 * 16 * 32 + 3 * 40 * 32 + 64);
  constexpr int kCacheBytes = 2 * 2 * 64 * 16 * 2;
  BOOST_TEST(plan.at("parameters") == kParameters);
  BOOST_TEST(plan.at("weight_bytes") == 4 * kParameters);
  BOOST_TEST(plan.at("cache_bytes") == kCacheBytes);
  BOOST_TEST(plan.at("peak_bytes") > 4 * kParameters + kCacheBytes);
  check_contains(run_ferrule({"plan", kGguf}).out, "512 tokens");
}

BOOST_AUTO_TEST_CASE(an_adapter_changes_the_text_and_the_plan) {
  const std::string model = source_dir() / "tests/language/published/stale-end-id";
  const Words adapter{"--adapter", source_dir() / "tests/language/published/adapter"};
  const Words first{"generate", model,      "--max-tokens",
                    "1",        "--prompt", "the quick brown fox jumps over the lazy dog, twice."};
  BOOST_TEST(tokens_of(first) == Tokens{203});
  BOOST_TEST(tokens_of(first + adapter) == Tokens{143});
  const Words plan{"plan", model};
  BOOST_TEST(result_of(plan + adapter).at("parameters") > result_of(plan).at("parameters"));
  BOOST_TEST(run_ferrule(hello() + adapter).status == 2);
}

BOOST_AUTO_TEST_SUITE_END()
