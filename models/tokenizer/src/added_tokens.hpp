#pragma once

#include <bitset>
#include <unordered_map>

#include "steps.hpp"
#include "vocabulary.hpp"

namespace ferrule::tokenizer {

struct AddedToken {
  Token token = kNoToken;
  bool special = false;
  /// It takes in the whitespace on that side.
  bool strips_left = false;
  bool strips_right = false;
  /// It does not count inside a word.
  bool single_word = false;
};

/// The added tokens whose spelling stays text.
struct PlainTokens {
  bool special = false;
  std::span<const Token> others;
};

/// Finds the tokens that are never split: the leftmost, and of those the longest.
class AddedTokens {
 public:
  void add(std::string_view spelling, const AddedToken& token);

  /// Appends the added tokens of a piece, and hands the text between them to `sink`.
  void extract(Piece piece, const PlainTokens& plain, std::vector<Token>& tokens,
               const PieceSink& sink) const;
  /// The token that starts a text, and its length, or null.
  std::pair<const AddedToken*, size_t> longest_prefix(std::string_view text) const;

 private:
  // A trie over bytes, whose root is node 0.
  std::vector<AddedToken> nodes_{1};
  std::unordered_map<uint64_t, uint32_t> edges_;
  std::bitset<256> first_bytes_;
};

}  // namespace ferrule::tokenizer
