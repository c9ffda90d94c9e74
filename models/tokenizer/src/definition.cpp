#include "definition.hpp"

#include "base/refuse.hpp"
#include "unicode.hpp"

namespace ferrule::tokenizer {
namespace {

void pre_tokenize(std::span<const PreTokenizer> steps, Piece piece, GrowthLimit& growth,
                  const PieceSink& sink) {
  if (steps.empty()) return sink(piece);
  steps.front()(piece, [&](Piece part) {
    growth.count(steps.size() - 1, part.text.size());
    pre_tokenize(steps.subspan(1), part, growth, sink);
  });
}

}  // namespace

void require_utf8(std::string_view text) {
  if (const std::optional<size_t> offset = find_invalid_utf8(text)) {
    refuse("tokenizer: the text is not UTF-8: byte 0x{:02X} at offset {} starts no character",
           static_cast<uint8_t>(text[*offset]), *offset);
  }
}

std::string Definition::normalize(std::string_view text, GrowthLimit& growth) const {
  std::string normalized(text);
  for (size_t step = 0; step < normalizers.size(); ++step) {
    normalized = normalizers[step](normalized);
    growth.count(step, normalized.size());
  }
  return normalized;
}

void Definition::encode(Piece whole, const PlainTokens& plain, bool has_space,
                        std::vector<Token>& tokens) const {
  GrowthLimit normalized(whole.text.size(), normalizers.size());
  GrowthLimit pre_tokenized(whole.text.size(), pre_tokenizers.size());
  WordEncoder words(vocabulary, bpe);
  const PieceSink encode_word = [&](Piece word) {
    if (word_piece) return word_piece->encode(vocabulary, word.text, tokens);
    words.encode(word.text, tokens);
  };
  const PieceSink encode_normalized = [&](Piece piece) {
    pre_tokenize(pre_tokenizers, piece, pre_tokenized, encode_word);
  };
  added.extract(whole, plain, tokens, [&](Piece piece) {
    std::string text = normalize(piece.text, normalized);
    if (has_space && piece.text.data() == whole.text.data() && text.starts_with(kSpaceMark)) {
      text.erase(0, kSpaceMark.size());
    }
    added_after_normalizing.extract({text, piece.starts_input}, plain, tokens, encode_normalized);
  });
}

void Definition::add_end_token(int64_t id, std::string_view source) {
  constexpr size_t kMost = 1'024;
  if (end_tokens.size() >= kMost) refuse("{} is past the limit of {} end tokens", source, kMost);
  if (const std::optional<Token> token = vocabulary.if_present(id)) end_tokens.push_back(*token);
}

void Definition::set_chat_template(std::string_view name, std::string_view jinja,
                                   const std::string& file) {
  if (name != "default" && name != "tool_use") return;
  constexpr size_t kLongest = 1'000'000;
  if (jinja.size() > kLongest) {
    refuse("the chat template has {} bytes, and the limit is {}", jinja.size(), kLongest);
  }
  if (const std::optional<size_t> offset = find_invalid_utf8(jinja)) {
    refuse("the chat template is not UTF-8 at byte {}", *offset);
  }
  (name == "default" ? chat_template : chat.tool_template) = jinja;
  if (name == "default" || !chat_template) chat.path = file;
}

}  // namespace ferrule::tokenizer
