#include <algorithm>
#include <array>
#include <cmath>

#include "base/refuse.hpp"
#include "definition.hpp"
#include "ferrule/context.hpp"
#include "ferrule/gguf.hpp"
#include "ferrule/plan.hpp"
#include "unicode.hpp"

namespace ferrule::tokenizer {
namespace {

constexpr std::string_view kLlama3Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3})"
    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kQwen2Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
    R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kTekkenWords =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
    R"(|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)"
    R"(|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

/// What a name in tokenizer.ggml.pre stands for.
struct Family {
  std::array<std::string_view, 4> names;
  /// GPT-2's if empty.
  std::string_view words;
  bool splits_digits = false;
  bool nfc = false;
  bool ignore_merges = false;
  /// Unless the file says otherwise.
  bool adds_begin = false;
};

constexpr std::array kFamilies{
    Family{.names = {"gpt-2", "default", "phi-2"}},
    Family{.names = {"smollm", "starcoder", "refact", "codeshell"}, .splits_digits = true},
    Family{.names = {"llama-bpe", "llama3", "llama-v3"},
           .words = kLlama3Words,
           .ignore_merges = true,
           .adds_begin = true},
    Family{.names = {"smaug-bpe", "dbrx"}, .words = kLlama3Words},
    Family{.names = {"qwen2", "deepseek-r1-qwen"}, .words = kQwen2Words, .nfc = true},
    Family{.names = {"tekken"}, .words = kTekkenWords, .ignore_merges = true, .adds_begin = true},
};

const Family& family_named(std::string_view name) {
  std::string known;
  for (const Family& family : kFamilies) {
    if (!name.empty() && std::ranges::count(family.names, name) > 0) return family;
    known.append(known.empty() ? "" : ", ").append(family.names.front());
  }
  refuse("tokenizer.ggml.pre is {}, which is not supported; use one of {}", in_quotes(name), known);
}

std::string key(std::string_view name) { return std::string("tokenizer.ggml.").append(name); }

class Reader {
 public:
  explicit Reader(const std::string& path)
      : file_(GgufFile::open(ferrule::Planner().context(), path)) {}

  Definition read() && {
    const std::string_view model = file_.text(key("model"));
    if (model != "gpt2" && model != "llama") {
      refuse("tokenizer.ggml.model is {}, which is not supported; use gpt2 or llama",
             in_quotes(model));
    }
    for (const char* name : {"remove_extra_whitespaces", "add_sep_token"}) {
      if (flag(name, false)) refuse("{} is not supported", key(name));
    }
    if (file_.contains(key("precompiled_charsmap"))) {
      refuse("{} is not supported", key("precompiled_charsmap"));
    }
    read_vocabulary();
    if (model == "llama") {
      read_sentencepiece();
      read_special_tokens(true);
    } else {
      const Family& family = family_named(file_.text(key("pre")));
      read_byte_level(family);
      read_special_tokens(family.adds_begin);
    }
    if (file_.contains("tokenizer.chat_template")) {
      definition_.set_chat_template(file_.text("tokenizer.chat_template"));
    }
    definition_.path = file_.path();
    return std::move(definition_);
  }

 private:
  bool flag(std::string_view name, bool otherwise) const {
    return file_.contains(key(name)) ? file_.boolean(key(name)) : otherwise;
  }

  std::optional<Token> token(std::string_view name) const {
    if (!file_.contains(key(name))) return {};
    return definition_.vocabulary.checked(file_.integer(key(name)), key(name));
  }

  void check_one_for_each_token(std::string_view name, size_t count) const {
    if (static_cast<int64_t>(count) == definition_.vocabulary.size()) return;
    refuse("{} has {} values for {} tokens", key(name), count, definition_.vocabulary.size());
  }

  void read_vocabulary() {
    // GGUF's types from 1: normal, unknown, control, user-defined, unused and byte.
    constexpr std::array kKinds{TokenKind::kNormal, TokenKind::kSpecial, TokenKind::kSpecial,
                                TokenKind::kAdded,  TokenKind::kUnused,  TokenKind::kNormal};
    const std::vector<std::string_view> spellings = file_.texts(key("tokens"));
    if (spellings.empty()) refuse("{} is empty", key("tokens"));
    definition_.vocabulary = Vocabulary(spellings.size());
    const std::vector<int64_t> types = file_.contains(key("token_type"))
                                           ? file_.integers(key("token_type"))
                                           : std::vector<int64_t>(spellings.size(), 1);
    check_one_for_each_token("token_type", types.size());
    for (Token id = 0; id < std::ssize(spellings); ++id) {
      if (types[id] < 1 || types[id] > std::ssize(kKinds)) {
        refuse("token {} has the unknown type {}", id, types[id]);
      }
      const TokenKind kind = kKinds[types[id] - 1];
      definition_.vocabulary.define(id, spellings[id], kind);
      if (kind == TokenKind::kAdded || kind == TokenKind::kSpecial) {
        definition_.added.add(spellings[id], {id, kind == TokenKind::kSpecial});
      }
    }
  }

  void read_byte_level(const Family& family) {
    if (family.nfc) definition_.normalizers.emplace_back(to_nfc);
    std::vector<PreTokenizer>& steps = definition_.pre_tokenizers;
    if (family.splits_digits) steps.push_back(splitting_digits(true));
    if (!family.words.empty()) steps.push_back(splitting(Pattern::regex(family.words)));
    steps.push_back(byte_level(flag("add_space_prefix", false), family.words.empty()));

    const std::vector<std::string_view> merges = file_.texts(key("merges"));
    definition_.bpe.merges = MergeTable(merges.size());
    for (const std::string_view merge : merges) {
      const auto [left, right] = split_merge(merge);
      definition_.bpe.merges.add(definition_.vocabulary, left, right);
    }
    definition_.bpe.ignore_merges = family.ignore_merges;
    definition_.decoding.byte_level = true;
  }

  void read_sentencepiece() {
    definition_.decoding = {.byte_fallback = true, .space_mark = std::string(kSpaceMark)};
    if (flag("add_space_prefix", true)) {
      definition_.normalizers.push_back(prepending(kSpaceMark));
      definition_.decoding.start = Decoding::Start::kDropsOneSpace;
    }
    definition_.normalizers.push_back(replacing(Pattern::literal(" "), kSpaceMark));

    Bpe& bpe = definition_.bpe;
    bpe.scores = file_.reals(key("scores"));
    check_one_for_each_token("scores", bpe.scores.size());
    if (std::ranges::any_of(bpe.scores, [](double score) { return std::isnan(score); })) {
      refuse("{} holds a NaN", key("scores"));
    }
    bpe.byte_tokens = find_byte_tokens(definition_.vocabulary);
    bpe.unknown = token("unknown_token_id").value_or(definition_.vocabulary.find("<unk>"));
    bpe.fuse_unknown = true;
  }

  /// Early files give no ids, and mean <s> and </s>.
  std::optional<Token> token_or_special(std::string_view name, std::string_view spelling) const {
    if (const std::optional<Token> named = token(name)) return named;
    const Token found = definition_.vocabulary.find(spelling);
    if (found == kNoToken || definition_.vocabulary.kind(found) != TokenKind::kSpecial) return {};
    return found;
  }

  void read_special_tokens(bool adds_begin) {
    const std::optional<Token> begin = token_or_special("bos_token_id", "<s>");
    const std::optional<Token> end = token_or_special("eos_token_id", "</s>");
    // A chat encodes its spelling.
    if (begin && find_invalid_utf8(definition_.vocabulary.spelling(*begin))) {
      refuse("the begin token {} is not UTF-8", *begin);
    }
    definition_.begin_token = begin;
    if (flag("add_bos_token", adds_begin && begin)) {
      if (!begin) refuse("{} is set, but there is no bos_token_id", key("add_bos_token"));
      definition_.prefix = {*begin};
    }
    if (flag("add_eos_token", false)) {
      if (!end) refuse("{} is set, but there is no eos_token_id", key("add_eos_token"));
      definition_.suffix = {*end};
    }
    for (const std::optional<Token>& id : {end, token("eot_token_id"), token("eom_token_id")}) {
      if (id) definition_.end_tokens.push_back(*id);
    }
  }

  GgufFile file_;
  Definition definition_;
};

}  // namespace

Definition read_gguf(const std::string& path) { return Reader(path).read(); }

}  // namespace ferrule::tokenizer
