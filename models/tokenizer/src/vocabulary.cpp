#include "vocabulary.hpp"

#include <bit>
#include <utility>

#include "base/refuse.hpp"

namespace ferrule::tokenizer {

void check_token_count(size_t count) {
  constexpr size_t kMostTokens = 4'000'000;
  if (count > kMostTokens) refuse("the vocabulary has more than {} tokens", kMostTokens);
}

void Vocabulary::grow(size_t size) {
  check_token_count(size);
  if (size > entries_.size()) entries_.resize(size);
  if (slots_.size() > 2 * size) return;
  const std::vector<Token> filled =
      std::exchange(slots_, std::vector<Token>(std::bit_ceil(2 * size + 1), kNoToken));
  for (const Token token : filled) {
    if (token != kNoToken) slots_[slot_of(spelling(token))] = token;
  }
}

void Vocabulary::define(Token token, std::string_view spelling, TokenKind kind) {
  if (text_.size() + spelling.size() > UINT32_MAX) refuse("the vocabulary is larger than 4 GB");
  entries_[token] = {static_cast<uint32_t>(text_.size()), static_cast<uint32_t>(spelling.size()),
                     kind};
  text_ += spelling;
  slots_[slot_of(spelling)] = token;
}

Token Vocabulary::find_plain(std::string_view spelling) const {
  const Token token = find(spelling);
  const bool plain =
      token != kNoToken && (kind(token) == TokenKind::kNormal || kind(token) == TokenKind::kAdded);
  return plain ? token : kNoToken;
}

Token Vocabulary::checked(int64_t id, std::string_view source) const {
  if (id < 0 || id >= size()) {
    refuse("{} is {}, but the vocabulary has {} tokens", source, id, size());
  }
  return static_cast<Token>(id);
}

Token Vocabulary::checked(std::string_view spelling, std::string_view source) const {
  const Token token = find(spelling);
  if (token == kNoToken) {
    refuse("{} is {}, which is not in the vocabulary", source, in_quotes(spelling));
  }
  return token;
}

size_t Vocabulary::slot_of(std::string_view wanted) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = std::hash<std::string_view>()(wanted) & mask;
  while (slots_[slot] != kNoToken && spelling(slots_[slot]) != wanted) slot = (slot + 1) & mask;
  return slot;
}

}  // namespace ferrule::tokenizer
