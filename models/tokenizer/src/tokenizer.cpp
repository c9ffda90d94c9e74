#include "ferrule/tokenizer.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "definition.hpp"
#include "end_tokens.hpp"
#include "ferrule/gguf.hpp"
#include "unicode.hpp"

namespace ferrule {

using namespace tokenizer;

namespace {

Definition read_definition(const std::string& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) {
    const std::filesystem::path usual = std::filesystem::path(path) / "tokenizer.json";
    const std::filesystem::path tekken = std::filesystem::path(path) / "tekken.json";
    return is_present(tekken) && !is_present(usual) ? read_tekken(tekken)
                                                    : read_hugging_face(usual);
  }
  if (path.ends_with(".json") && !is_gguf(path)) {
    return is_tekken(path) ? read_tekken(path) : read_hugging_face(path);
  }
  return blame(path, [&] { return read_gguf(path); });
}

Definition read_adapted(const std::string& path, const std::string& adapter) {
  Definition model = read_definition(path);
  if (adapter.empty()) return model;
  if (!is_present(adapter)) refuse("{}: there is no such folder of an adapter", adapter);
  const std::filesystem::path saved = std::filesystem::path(adapter) / "tokenizer.json";
  if (!is_present(saved)) return model;
  Definition tuned = read_hugging_face(saved);
  for (const Token token : model.end_tokens) tuned.add_end_token(token, path);
  if (!tuned.chat_template) {
    tuned.chat_template = std::move(model.chat_template);
    tuned.chat = std::move(model.chat);
  }
  return tuned;
}

/// The byte that a token such as <0x41> stands for.
std::optional<char> fallback_byte(std::string_view spelling) {
  if (spelling.size() != 6 || !spelling.starts_with("<0x") || !spelling.ends_with('>')) return {};
  uint8_t byte = 0;
  if (std::from_chars(&spelling[3], &spelling[5], byte, 16).ptr != &spelling[5]) return {};
  return static_cast<char>(byte);
}

std::string bytes_of(const Definition& definition, Token token, bool at_start) {
  const Decoding& decoding = definition.decoding;
  const auto normalized = decoding.normalized_spellings.find(token);
  std::string_view spelling = normalized == decoding.normalized_spellings.end()
                                  ? definition.vocabulary.spelling(token)
                                  : std::string_view(normalized->second);
  if (decoding.word_piece) return decoding.word_piece->text_of(spelling, at_start);
  if (decoding.byte_level && definition.vocabulary.kind(token) == TokenKind::kNormal) {
    if (std::optional<std::string> bytes = unspell_bytes(spelling)) return *std::move(bytes);
  }
  if (const std::optional<char> byte = fallback_byte(spelling); byte && decoding.byte_fallback) {
    return {*byte};
  }
  const bool drops_marks = at_start && decoding.start == Decoding::Start::kDropsMarksOfFirstToken;
  std::string bytes = at_start ? "" : decoding.separator;
  while (!decoding.space_mark.empty()) {
    const size_t mark = spelling.find(decoding.space_mark);
    if (mark == std::string_view::npos) break;
    bytes.append(spelling.substr(0, mark)).append(drops_marks ? "" : " ");
    spelling.remove_prefix(mark + decoding.space_mark.size());
  }
  return bytes.append(spelling);
}

}  // namespace

Tokenizer Tokenizer::open(const std::string& path) { return open(path, ""); }

Tokenizer Tokenizer::open(const std::string& path, const std::string& adapter) {
  auto state = std::make_shared<State>(State{read_adapted(path, adapter)});
  complete_end_tokens(*state);
  return Tokenizer(std::move(state));
}

std::vector<Token> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  require_utf8(text);
  const Definition& definition = *state_;
  std::vector<Token> tokens;
  if (options.add_special) tokens = definition.prefix;
  const bool special_is_text = !options.parse_special || definition.splits_special;
  blame(definition.path,
        [&] { definition.encode({text, true}, {.special = special_is_text}, false, tokens); });
  if (options.add_special) {
    tokens.insert(tokens.end(), definition.suffix.begin(), definition.suffix.end());
  }
  return tokens;
}

std::string Tokenizer::decode(std::span<const Token> tokens, const DecodeOptions& options) const {
  Stream stream(*this, options);
  std::string text;
  for (const Token token : tokens) text += stream.push(token);
  return text + stream.finish();
}

int64_t Tokenizer::size() const { return state_->vocabulary.size(); }

std::optional<Token> Tokenizer::find(std::string_view spelling) const {
  const Token token = state_->vocabulary.find(spelling);
  return token == kNoToken ? std::nullopt : std::optional(token);
}

std::string Tokenizer::spelling(Token token) const {
  const Vocabulary& vocabulary = state_->vocabulary;
  return std::string(vocabulary.spelling(vocabulary.checked(token, "tokenizer: the token")));
}

std::optional<Token> Tokenizer::begin_token() const { return state_->begin_token; }

const std::vector<Token>& Tokenizer::end_tokens() const { return state_->end_tokens; }

const std::optional<std::string>& Tokenizer::chat_template() const { return state_->chat_template; }

Tokenizer::Stream::Stream(const Tokenizer& tokenizer, const DecodeOptions& options)
    : tokenizer_(std::make_shared<Tokenizer>(tokenizer)), at_start_(!options.continues) {}

std::string Tokenizer::Stream::push(Token token) {
  const Definition& definition = *tokenizer_->state_;
  if (token < 0) refuse("tokenizer: cannot decode the negative token {}", token);
  // A model's output may be padded to more rows than there are tokens.
  if (token >= definition.vocabulary.size()) return {};
  const TokenKind kind = definition.vocabulary.kind(token);
  if (kind == TokenKind::kSpecial || kind == TokenKind::kUnused) return {};

  pending_ += bytes_of(definition, token, at_start_);
  if (at_start_ && definition.decoding.start == Decoding::Start::kDropsOneSpace &&
      pending_.starts_with(' ')) {
    pending_.erase(0, 1);
  }
  at_start_ = false;
  return take_text(pending_, false);
}

std::string Tokenizer::Stream::finish() { return take_text(pending_, true); }

}  // namespace ferrule
