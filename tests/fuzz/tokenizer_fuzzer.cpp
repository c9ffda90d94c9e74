// A tokenizer from GGUF or a Hugging Face folder, which then encodes a text and a chat.
//
// An input is a GGUF file, a tokenizer.json or a tekken.json, the text, and the files of kSettings,
// with kSeparator between them. Those at the end may be left out.
#include <array>

#include "ferrule/generation.hpp"
#include "fuzz/harness.hpp"
#include "io/gguf_bytes.hpp"

namespace ferrule::fuzz {
namespace {

using namespace test::gguf_bytes;

const std::string kSeparator = "\n--\n";
constexpr std::array kSettings{"tokenizer_config.json", "config.json", "chat_template.jinja"};
const std::string kSample = "ab  <s>ba 12\n e\u0301\u0323\u4e2d\U0001F600 </s> ";

constexpr std::array kTemplates{
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}",
    "{% for m in messages %}{{ bos_token }} {{ m.content | trim }} {{ eos_token }}{% endfor %}",
    "<s> [INST] {{ messages | tojson }} [/INST]</s>",
    "{% for m in messages %}<{{ m.role[0] }}>{{ m.content }}</s>{% endfor %}",
    "<0x0A>{{ messages[0].content }}b</s>a",
    "{{ strftime_now('%Y') }}<s><s>"};

/// Each has the members of a tokenizer.json but its tokens.
constexpr std::array kStages{
    R"("version":"1.0","padding":{"strategy":"BatchLongest"})",
    R"("normalizer":{"type":"NFC"},"decoder":{"type":"ByteLevel"},)"
    R"("pre_tokenizer":{"type":"ByteLevel","add_prefix_space":true,"use_regex":false})",
    R"("pre_tokenizer":{"type":"Sequence","pretokenizers":[{"type":"Digits",)"
    R"x("individual_digits":true},{"type":"Split","pattern":{"Regex":"(?i:a|b)+|\\s+(?!\\S)"},)x"
    R"("behavior":"MergedWithNext","invert":false}]})",
    R"("normalizer":{"type":"Sequence","normalizers":[{"type":"Prepend","prepend":"_"},)"
    R"({"type":"Replace","pattern":{"String":" "},"content":"_"}]},)"
    R"("decoder":{"type":"Sequence","decoders":[{"type":"Replace","pattern":{"String":"_"},)"
    R"("content":" "},{"type":"ByteFallback"},{"type":"Fuse"},)"
    R"({"type":"Strip","content":" ","start":1,"stop":0}]})",
    R"("pre_tokenizer":{"type":"Metaspace","replacement":"_","prepend_scheme":"first"},)"
    R"("decoder":{"type":"Metaspace","replacement":"_"})",
    R"("post_processor":{"type":"TemplateProcessing","single":[{"SpecialToken":{"id":"s"}},)"
    R"({"Sequence":{}}],"special_tokens":{"s":{"ids":[6]}}})"};

const std::string kTokens =
    R"("added_tokens":[{"id":6,"content":"<s>","special":true,"lstrip":true},)"
    R"({"id":7,"content":"</s>","rstrip":true,"single_word":true,"normalized":true}],)"
    R"("model":{"type":"BPE","unk_token":"_","byte_fallback":true,"ignore_merges":false,)"
    R"("vocab":{"a":0,"b":1,"ab":2,"_":3,"_ab":4,"<0x0A>":5},"merges":["a b",["_","ab"]]})";

const std::string kWordPiece =
    R"({"normalizer":{"type":"BertNormalizer","clean_text":true,"handle_chinese_chars":true,)"
    R"("lowercase":true},"pre_tokenizer":{"type":"BertPreTokenizer"},)"
    R"("post_processor":{"type":"BertProcessing","cls":["?",0],"sep":["?",0]},)"
    R"("decoder":{"type":"WordPiece","prefix":"##","cleanup":true},)"
    R"("model":{"type":"WordPiece","unk_token":"?","continuing_subword_prefix":"##",)"
    R"("max_input_chars_per_word":9,"vocab":{"?":0,"a":1,"b":2,"##a":3,"##b":4}}})";

const std::string kSettingsSeed =
    R"({"bos_token":"<s>","eos_token":{"content":"</s>"},"add_bos_token":true,)"
    R"("added_tokens_decoder":{"9":{"content":"<|im_end|>"}},)"
    R"("chat_template":[{"name":"default","template":"x"}]})" +
    kSeparator + R"({"eos_token_id":[1,2],"text_config":{"bos_token_id":6}})" + kSeparator;

std::string gguf_seed(const std::string& model, std::vector<std::string> keys) {
  const std::string prefix = "tokenizer.ggml.";
  keys.insert(keys.end(),
              {text_key(prefix + "model", model),
               array_key(prefix + "tokens", kText,
                         {text("a"), text("b"), text("ab"), text("<s>"), text("</s>"),
                          text("<0x0A>"), text("\u2581")}),
               array_key(prefix + "token_type", 0, {"\1", "\1", "\1", "\3", "\4", "\6", "\2"}),
               key(prefix + "eos_token_id", 4), text(prefix + "add_bos_token") + u32(kBool) + '\1',
               text_key("tokenizer.chat_template", kTemplates[3])});
  return gguf({.keys = keys});
}

std::string_view take_part(std::string_view& rest) {
  const std::string_view part = rest.substr(0, rest.find(kSeparator));
  rest.remove_prefix(std::min(part.size() + kSeparator.size(), rest.size()));
  return part;
}

Tokenizer open(std::string_view file, std::string_view settings) {
  if (file.starts_with("GGUF")) return Tokenizer::open(scratch_file("input.gguf", file));
  for (const char* name : kSettings) {
    if (settings.empty()) {
      std::filesystem::remove(scratch_folder() / name);
    } else {
      scratch_file(name, take_part(settings));
    }
  }
  return Tokenizer::open(scratch_file("tokenizer.json", file));
}

void check_tokens(const Tokenizer& tokenizer, const std::vector<Token>& tokens) {
  for (const Token token : tokens) {
    require(token >= 0 && token < tokenizer.size(), "a token is in the vocabulary");
  }
}

void encode_chat(const Tokenizer& tokenizer) {
  if (!tokenizer.chat_template()) return;
  const language::ChatFormat format(tokenizer, {2030, 1, 2});
  check_tokens(tokenizer, format.encode(tokenizer, {.messages = {"a", "<s>", ""}}));
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> inputs;
  const std::string sample = kSeparator + kSample;
  for (size_t index = 0; index < kStages.size(); ++index) {
    const std::string file = std::string("{") + kStages[index] + "," + kTokens + "}";
    inputs.push_back(file + sample);
    inputs.push_back(file + sample + kSeparator + kSettingsSeed + kTemplates.at(index));
  }
  inputs.push_back(kWordPiece + sample);
  inputs.push_back(fixtures("tokenizer/fixtures/mistral", ".json").at(0) + sample);
  const std::vector<std::string> scores(7, raw(1.0F));
  inputs.push_back(gguf_seed("llama", {array_key("tokenizer.ggml.scores", kF32, scores)}) + sample);
  for (const char* family : {"smollm", "qwen2", "tekken"}) {
    inputs.push_back(gguf_seed("gpt2", {text_key("tokenizer.ggml.pre", family),
                                        array_key("tokenizer.ggml.merges", kText, {text("a b")})}) +
                     sample);
  }
  return inputs;
}

void test_input(std::string_view bytes) {
  const std::string_view file = take_part(bytes);
  const std::string_view sample = take_part(bytes);
  const Tokenizer tokenizer = open(file, bytes);
  check_tokens(tokenizer, tokenizer.end_tokens());
  encode_chat(tokenizer);
  tokenizer.decode(std::vector<Token>{6, 5, 4, 3, 2, 1, 0});
  try {
    const std::vector<Token> tokens = tokenizer.encode(sample);
    check_tokens(tokenizer, tokens);
    tokenizer.decode(tokens);
  } catch (const InputError& error) {
    // That is the fault of the text, and not of a file.
    if (!std::string_view(error.what()).starts_with("tokenizer: the text is not UTF-8")) throw;
  }
}

}  // namespace ferrule::fuzz
