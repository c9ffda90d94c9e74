#pragma once

#include "ferrule/tokenizer.hpp"

namespace ferrule::tokenizer {

constexpr Token kNoToken = -1;

enum class TokenKind : uint8_t {
  kUnused,
  kNormal,
  /// Found in a text before it is split, and spelled as plain text.
  kAdded,
  /// An added token that decoding leaves out.
  kSpecial,
};

/// Refuses far more tokens than any model has.
void check_token_count(size_t count);

/// Spellings by id and ids by spelling, in three flat arrays.
class Vocabulary {
 public:
  /// Every token starts out unused.
  explicit Vocabulary(size_t size = 0) { grow(size); }

  /// Appends unused tokens, if there are fewer than this.
  void grow(size_t size);
  /// Once for each token. Of two tokens with one spelling, `find` gives the later.
  void define(Token token, std::string_view spelling, TokenKind kind);
  void make_special(Token token) { entries_[token].kind = TokenKind::kSpecial; }

  int64_t size() const { return entries_.size(); }
  TokenKind kind(Token token) const { return entries_[token].kind; }
  std::string_view spelling(Token token) const {
    return std::string_view(text_).substr(entries_[token].offset, entries_[token].size);
  }
  /// kNoToken if there is none.
  Token find(std::string_view spelling) const { return slots_[slot_of(spelling)]; }
  /// Only a token that plain text may become.
  Token find_plain(std::string_view spelling) const;

  /// For the id of a role, which fine-tuning often leaves stale.
  std::optional<Token> if_present(int64_t id) const {
    return id >= 0 && id < size() ? std::optional(static_cast<Token>(id)) : std::nullopt;
  }

  // For what a file says. An InputError names `source` if there is no such token.
  Token checked(int64_t id, std::string_view source) const;
  Token checked(std::string_view spelling, std::string_view source) const;

 private:
  struct Entry {
    uint32_t offset = 0;
    uint32_t size = 0;
    TokenKind kind = TokenKind::kUnused;
  };

  size_t slot_of(std::string_view spelling) const;

  std::string text_;
  std::vector<Entry> entries_;
  std::vector<Token> slots_;
};

}  // namespace ferrule::tokenizer
