// Mistral's tekken.json: tiktoken's BPE, whose ids follow those of the special tokens.

#include <algorithm>
#include <array>

#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "definition.hpp"
#include "hugging_face/bpe_tables.hpp"
#include "hugging_face/json_field.hpp"
#include "hugging_face/read_steps.hpp"
#include "hugging_face/tekken_template.hpp"
#include "unicode.hpp"

namespace ferrule::tokenizer {
namespace {

/// For the files up to version 7 that list none.
constexpr std::array kUnlistedSpecialTokens{"<unk>",
                                            "<s>",
                                            "</s>",
                                            "[INST]",
                                            "[/INST]",
                                            "[AVAILABLE_TOOLS]",
                                            "[/AVAILABLE_TOOLS]",
                                            "[TOOL_RESULTS]",
                                            "[/TOOL_RESULTS]",
                                            "[TOOL_CALLS]",
                                            "[IMG]",
                                            "<pad>",
                                            "[IMG_BREAK]",
                                            "[IMG_END]",
                                            "[PREFIX]",
                                            "[MIDDLE]",
                                            "[SUFFIX]",
                                            "[SYSTEM_PROMPT]",
                                            "[/SYSTEM_PROMPT]",
                                            "[TOOL_CONTENT]"};

std::string from_base64(const Field& field) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string_view text = field.text();
  std::string bytes;
  uint32_t bits = 0;
  int held = 0;
  for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    const size_t value = kDigits.find(digit);
    if (value == kDigits.npos) refuse("{} is not base64", field.place);
    bits = bits << 6 | value;
    held += 6;
    if (held < 8) continue;
    held -= 8;
    bytes += static_cast<char>(bits >> held);
  }
  if (bytes.empty()) refuse("{} is empty", field.place);
  return bytes;
}

void check_rank(const Field& entry, size_t place) {
  if (const Field rank = entry.at("rank"); std::cmp_not_equal(rank.integer(), place)) {
    refuse("{} is {}, but must be {}", rank.place, rank.integer(), place);
  }
}

/// Streams the entries of `vocab` into a list of their spellings.
class RankBuilder final : public JsonBuilder {
 public:
  explicit RankBuilder(TextList& spellings) : spellings_(spellings) {}

 private:
  bool add(Json value) override {
    if (levels_.size() != 2 || levels_[0].keys.empty() || levels_[0].keys.back() != "vocab" ||
        !levels_[1].keys.empty()) {
      return JsonBuilder::add(std::move(value));
    }
    const Field entry{&value, fmt::format("vocab[{}]", spellings_.size())};
    check_rank(entry, spellings_.size());
    spellings_.push_back(spell_bytes(from_base64(entry.at("token_bytes"))));
    check_token_count(spellings_.size());
    values_ -= value.size();
    return true;
  }

  TextList& spellings_;
};

int version_of(const Field& version) {
  for (const int known : {1, 2, 3, 7, 11, 13, 15}) {
    if (version.text() == fmt::format("v{}", known)) return known;
  }
  version.refuse_as_unsupported();
}

std::vector<std::string> special_spellings(const Field& root, int version) {
  if (version <= 7 && !root.find("special_tokens")) {
    return {kUnlistedSpecialTokens.begin(), kUnlistedSpecialTokens.end()};
  }
  std::vector<std::string> spellings;
  for (const Field& entry : root.at("special_tokens").elements()) {
    check_rank(entry, spellings.size());
    spellings.push_back(entry.at("token_str").text());
  }
  return spellings;
}

int64_t count_within(const Field& count, int64_t least, int64_t most) {
  if (count.integer() >= least && count.integer() <= most) return count.integer();
  refuse("{} is {}, but must be from {} to {}", count.place, count.integer(), least, most);
}

void define_tokens(const Field& config, const std::vector<std::string>& special,
                   const TextList& ranks, Definition& definition) {
  constexpr int64_t kMostSpecialTokens = 100'000;
  constexpr int64_t kBytes = 256;
  const int64_t first = count_within(config.at("default_num_special_tokens"), std::ssize(special),
                                     kMostSpecialTokens);
  // The file may list more tokens than the model has.
  const int64_t size =
      count_within(config.at("default_vocab_size"), first + kBytes, first + std::ssize(ranks));
  Vocabulary& vocabulary = definition.vocabulary = Vocabulary(size);
  for (Token token = 0; token < size; ++token) {
    const bool is_special = token < first;
    const std::string spelling = !is_special                   ? std::string(ranks[token - first])
                                 : token < std::ssize(special) ? special[token]
                                                               : fmt::format("<SPECIAL_{}>", token);
    if (vocabulary.find(spelling) != kNoToken) refuse("{} is listed twice", in_quotes(spelling));
    vocabulary.define(token, spelling, is_special ? TokenKind::kSpecial : TokenKind::kNormal);
    if (is_special) definition.added.add(spelling, {.token = token, .special = true});
    // Of all pairs, tiktoken first joins the one that makes the lowest id.
    definition.bpe.scores.push_back(-token);
  }
  for (int byte = 0; byte < kBytes; ++byte) {
    if (ranks[byte] == spell_bytes(std::string(1, static_cast<char>(byte)))) continue;
    refuse("vocab[{0}] must be the byte {0}", byte);
  }
}

}  // namespace

bool is_tekken(const std::string& path) {
  // The name does not tell, since conversions keep it. Published files open with their config.
  std::string start(1'024, '\0');
  open_model_file(path, kLargestFile).read(start.data(), std::ssize(start));
  return start.find("\"default_num_special_tokens\"") != start.npos ||
         start.find("\"token_bytes\"") != start.npos;
}

Definition read_tekken(const std::string& path) {
  TextList ranks;
  const Json tree = read_json(path, kLargestFile, RankBuilder(ranks));
  return blame(path, [&] {
    const Field root{&tree};
    const Field config = root.at("config");
    const int version = version_of(config.at("version"));
    Definition definition;
    definition.path = path;
    define_tokens(config, special_spellings(root, version), ranks, definition);
    definition.bpe.ignore_merges = true;
    definition.pre_tokenizers = {
        splitting(read_regex(config.at("pattern")), SplitBehavior::kRemoved, true),
        byte_level(false, false)};
    definition.decoding.byte_level = true;
    definition.splits_special = true;
    definition.begin_token = definition.vocabulary.checked("<s>", "the begin token");
    definition.prefix = {*definition.begin_token};
    definition.end_tokens = {definition.vocabulary.checked("</s>", "the end token")};
    definition.chat.token_variables = {{"bos_token", "<s>"}, {"eos_token", "</s>"}};
    if (version >= 7 && version <= 13) {
      definition.set_chat_template(
          "default", fmt::format("{{%- set version = {} -%}}{}", version, kTekkenTemplate), path);
    }
    return definition;
  });
}

}  // namespace ferrule::tokenizer
