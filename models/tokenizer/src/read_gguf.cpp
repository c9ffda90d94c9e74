#include <algorithm>
#include <array>
#include <cmath>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "end_tokens.hpp"
#include "ferrule/context.hpp"
#include "ferrule/gguf.hpp"
#include "ferrule/plan.hpp"
#include "splits.hpp"
#include "unicode.hpp"

namespace ferrule::tokenizer {
namespace {

std::string key(std::string_view name) { return std::string("tokenizer.ggml.").append(name); }

class Reader {
 public:
  explicit Reader(const std::string& path)
      : file_(GgufFile::open(ferrule::Planner().context(), path)) {}

  Definition read() && {
    const std::string_view model = file_.text(key("model"));
    if (model != "gpt2" && model != "llama" && model != "gemma4") {
      refuse("tokenizer.ggml.model is {}, which is not supported; these are: gemma4, gpt2, llama",
             in_quotes(model));
    }
    for (const char* name : {"remove_extra_whitespaces", "add_sep_token", "normalizer.lowercase",
                             "normalizer.strip_accents"}) {
      if (flag(name, false)) refuse("{} is not supported", key(name));
    }
    if (file_.contains(key("precompiled_charsmap"))) {
      refuse("{} is not supported", key("precompiled_charsmap"));
    }
    read_vocabulary();
    const Split split = model == "gpt2" ? find_split() : Split();
    if (flag("normalizer.nfc", split.nfc)) definition_.normalizers.emplace_back(to_nfc);
    if (model == "llama") {
      read_sentencepiece();
      read_special_tokens(true);
    } else if (model == "gemma4") {
      mark_spaces(false);
      read_merges();
      read_special_tokens(true);
      // Early files say that this model takes no begin token, but it needs one.
      if (definition_.begin_token) definition_.prefix = {*definition_.begin_token};
    } else {
      read_byte_level(split);
      read_special_tokens(split.adds_begin);
    }
    read_end_tokens();
    read_chat_settings();
    definition_.path = file_.path();
    return std::move(definition_);
  }

 private:
  bool flag(std::string_view name, bool otherwise) const {
    return file_.contains(key(name)) ? file_.boolean(key(name)) : otherwise;
  }

  std::optional<Token> token(std::string_view name) const {
    if (!file_.contains(key(name))) return {};
    return definition_.vocabulary.if_present(file_.integer(key(name)));
  }

  std::string_view text_or_empty(const std::string& full_key) const {
    return file_.contains(full_key) ? file_.text(full_key) : "";
  }

  std::string_view architecture() const { return text_or_empty("general.architecture"); }

  Split find_split() const {
    std::string_view name = text_or_empty(key("pre"));
    if (name.empty() || name == "default") {
      name = architecture() == "mistral3" ? "tekken" : recognize_split(definition_.vocabulary);
    }
    Split split = split_named(name);
    // SmolLM3 goes by this name, which lacks the ignore_merges of its tokenizer.json.
    if (name == "smaug-bpe" && architecture() == "smollm3") split.ignore_merges = true;
    return split;
  }

  /// GGUF cannot say that Phi-3's markers take in the space after them, so llama.cpp goes by the
  /// model's name.
  bool is_phi3() const {
    const std::string name = ascii_lower(text_or_empty("general.name"));
    return name.find("phi-3") != std::string::npos || name.find("phi3") != std::string::npos;
  }

  void add_marker(Token id) {
    const std::string_view spelling = definition_.vocabulary.spelling(id);
    definition_.added.add(
        spelling, {.token = id,
                   .special = definition_.vocabulary.kind(id) == TokenKind::kSpecial,
                   .strips_right = strips_right_ && spelling != "<unk>" && spelling != "<s>" &&
                                   spelling != "<|endoftext|>"});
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
      if (kind == TokenKind::kAdded || kind == TokenKind::kSpecial) add_marker(id);
    }
  }

  void read_merges() {
    const std::vector<std::string_view> merges = file_.texts(key("merges"));
    definition_.bpe.merges = MergeTable(merges.size());
    for (const std::string_view merge : merges) {
      const auto [left, right] = split_merge(merge);
      definition_.bpe.merges.add(definition_.vocabulary, left, right);
    }
  }

  void read_byte_level(const Split& split) {
    if (flag("add_space_prefix", false)) definition_.pre_tokenizers.emplace_back(with_space_before);
    for (const std::string_view pattern : split.patterns) {
      if (!pattern.empty())
        definition_.pre_tokenizers.push_back(splitting(Pattern::regex(pattern)));
    }
    definition_.pre_tokenizers.push_back(byte_level(false, false));
    read_merges();
    definition_.bpe.ignore_merges = split.ignore_merges;
    definition_.decoding.byte_level = true;
  }

  /// SentencePiece's way with spaces, and with characters that have no token.
  void mark_spaces(bool adds_space) {
    definition_.decoding = {.byte_fallback = true, .space_mark = std::string(kSpaceMark)};
    const std::string scheme_key = key("metaspace.prepend_scheme");
    const std::string_view scheme = text_or_empty(scheme_key);
    if (!scheme.empty() && scheme != "always" && scheme != "first" && scheme != "never") {
      refuse("{} is {}, which is not supported", scheme_key, in_quotes(scheme));
    }
    if (scheme != "never" && flag("add_space_prefix", adds_space || !scheme.empty())) {
      definition_.decoding.start = Decoding::Start::kDropsOneSpace;
      if (scheme.empty()) {
        definition_.normalizers.push_back(prepending(kSpaceMark));
        definition_.chat_spaces_once = true;
      } else {
        definition_.pre_tokenizers.push_back(
            metaspace(std::string(kSpaceMark),
                      scheme == "first" ? PrependScheme::kFirst : PrependScheme::kAlways, false));
      }
    }
    definition_.normalizers.push_back(replacing(Pattern::literal(" "), kSpaceMark));
    Bpe& bpe = definition_.bpe;
    bpe.byte_tokens = find_byte_tokens(definition_.vocabulary);
    bpe.unknown = token("unknown_token_id").value_or(definition_.vocabulary.find("<unk>"));
    bpe.fuse_unknown = true;
  }

  void read_sentencepiece() {
    // No Gemma puts a space before a text, which Ollama's files do not say.
    mark_spaces(!architecture().starts_with("gemma"));
    Bpe& bpe = definition_.bpe;
    bpe.scores = file_.reals(key("scores"));
    check_one_for_each_token("scores", bpe.scores.size());
    if (std::ranges::any_of(bpe.scores, [](double score) { return std::isnan(score); })) {
      refuse("{} holds a NaN", key("scores"));
    }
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
    if (end) definition_.end_tokens.push_back(*end);
  }

  void read_end_tokens() {
    std::vector<Token>& ends = definition_.end_tokens;
    for (const char* name : {"eot_token_id", "eom_token_id", "fim_pad_token_id", "fim_rep_token_id",
                             "fim_sep_token_id"}) {
      if (const std::optional<Token> id = token(name)) ends.push_back(*id);
    }
    // Ollama writes this list.
    if (const std::string list = key("eos_token_ids"); file_.contains(list)) {
      for (const int64_t id : file_.integers(list)) definition_.add_end_token(id, list);
    }
    // Converters often mistype these, and llama.cpp makes them control tokens again.
    for (const std::vector<Token>& spelled :
         {spelled_as_ends(definition_), spelled_as_infill_ends(definition_.vocabulary)}) {
      for (const Token id : spelled) {
        definition_.vocabulary.make_special(id);
        add_marker(id);
        ends.push_back(id);
      }
    }
  }

  void read_chat_settings() {
    for (const auto& [name, suffix] :
         {std::pair("default", ""), std::pair("tool_use", ".tool_use")}) {
      const std::string full_key = std::string("tokenizer.chat_template") + suffix;
      if (!file_.contains(full_key)) continue;
      definition_.set_chat_template(name, file_.text(full_key), file_.path());
    }
    // The misspelled key is GGUF's own.
    for (const auto& [variable, id] :
         {std::pair("bos_token", definition_.begin_token),
          std::pair("eos_token", token_or_special("eos_token_id", "</s>")),
          std::pair("unk_token", token("unknown_token_id")),
          std::pair("sep_token", token("seperator_token_id")),
          std::pair("pad_token", token("padding_token_id")),
          std::pair("mask_token", token("mask_token_id"))}) {
      if (!id || !is_utf8(definition_.vocabulary.spelling(*id))) continue;
      definition_.chat.token_variables[variable] = definition_.vocabulary.spelling(*id);
    }
    // Some files' templates leave it out, since llama.cpp adds it.
    if (!definition_.prefix.empty()) definition_.chat.first_token = definition_.prefix.front();
  }

  GgufFile file_;
  bool strips_right_ = is_phi3();
  Definition definition_;
};

}  // namespace

Definition read_gguf(const std::string& path) { return Reader(path).read(); }

}  // namespace ferrule::tokenizer
