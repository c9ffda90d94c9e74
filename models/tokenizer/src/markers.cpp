// What chats need of a tokenizer.

#include <algorithm>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "definition.hpp"
#include "unicode.hpp"

namespace ferrule {
namespace {

using namespace tokenizer;

/// What `text` starts with that is spelled like <|user|> or [INST], or an empty string.
std::string_view bracketed_word(std::string_view text) {
  constexpr size_t kLongestMarker = 128;
  if (!text.starts_with('<') && !text.starts_with('[')) return {};
  const size_t end = text.substr(0, kLongestMarker).find_first_of("<>[] \t\n", 1);
  if (end == text.npos || text[end] != (text[0] == '<' ? '>' : ']')) return {};
  const std::string_view word = text.substr(0, end + 1);
  const bool has_name = std::ranges::any_of(word, is_ascii_alphanumeric);
  return has_name && !word.starts_with("<0x") ? word : std::string_view();
}

std::pair<const AddedToken*, size_t> added_prefix(const Definition& definition,
                                                  std::string_view text) {
  const auto found = definition.added.longest_prefix(text);
  return found.first ? found : definition.added_after_normalizing.longest_prefix(text);
}

AddedToken matching_of(const Definition& definition, std::optional<Token> token) {
  if (!token) return {};
  const std::string_view spelling = definition.vocabulary.spelling(
      definition.vocabulary.checked(*token, "tokenizer: the marker"));
  const AddedToken* added = spelling.empty() ? nullptr : added_prefix(definition, spelling).first;
  return added != nullptr && added->token == token ? *added : AddedToken();
}

/// It is matched after normalizing, together with the space that is put before it.
bool includes_space(const Definition& definition, std::optional<Token> token) {
  const auto found = definition.decoding.normalized_spellings.find(token.value_or(kNoToken));
  return found != definition.decoding.normalized_spellings.end() &&
         found->second.starts_with(kSpaceMark);
}

}  // namespace

const detail::ChatSettings& detail::Markup::chat_settings() const { return tokenizer.state_->chat; }

std::vector<detail::Marker> detail::Markup::find_markers(std::string_view markup) const {
  std::map<Token, bool> is_marker;
  // An ordinary token that no text can become is a marker that its file has mistyped.
  const auto find_mistyped = [&](std::string_view word) -> std::optional<Token> {
    std::optional<Token> token = tokenizer.find(word);
    if (!token && tokenizer.state_->decoding.byte_level) token = tokenizer.find(spell_bytes(word));
    if (!token || tokenizer.state_->vocabulary.kind(*token) != TokenKind::kNormal) return token;
    const auto [known, is_new] = is_marker.try_emplace(*token);
    if (is_new)
      known->second =
          std::ranges::count(tokenizer.encode(word, {.add_special = false}), *token) == 0;
    return known->second ? token : std::nullopt;
  };

  std::vector<Marker> markers;
  for (size_t offset = 0; offset < markup.size();) {
    const std::string_view word = bracketed_word(markup.substr(offset));
    auto [added, size] = added_prefix(*tokenizer.state_, markup.substr(offset));
    if (added != nullptr && (added->special || size == word.size())) {
      markers.push_back({added->token, offset, size});
    } else if (word.size() > size) {
      if (const std::optional<Token> token = find_mistyped(word)) {
        markers.push_back({*token, offset, size = word.size()});
      }
    }
    offset += std::max<size_t>(size, 1);
  }
  return markers;
}

std::vector<Token> detail::Markup::encode_between(std::optional<Token> before,
                                                  std::string_view text, std::optional<Token> after,
                                                  std::span<const Token> plain) const {
  const Definition& definition = *tokenizer.state_;
  require_utf8(text);
  if (matching_of(definition, before).strips_right) text.remove_prefix(leading_whitespace(text));
  if (matching_of(definition, after).strips_left) text.remove_suffix(trailing_whitespace(text));
  if (includes_space(definition, after) && text.ends_with(' ')) text.remove_suffix(1);
  // Mistral's templates write the space that SentencePiece puts before each piece of text.
  const bool has_space = includes_space(definition, before) ||
                         (definition.chat_spaces_once && before && text.starts_with(' '));
  std::vector<Token> tokens;
  blame(definition.path, [&] {
    definition.encode({text, !before}, {.special = true, .others = plain}, has_space, tokens);
  });
  return tokens;
}

}  // namespace ferrule
