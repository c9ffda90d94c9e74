#pragma once

#include "steps.hpp"
#include "vocabulary.hpp"

// BERT's tokenizer.
namespace ferrule::tokenizer {

struct BertNormalizerOptions {
  /// Drops control characters, and makes all whitespace a space.
  bool clean_text = true;
  /// Makes each CJK ideograph a word.
  bool handle_chinese_chars = true;
  bool strip_accents = true;
  bool lowercase = true;
};

Normalizer bert_normalizer(const BertNormalizerOptions& options);
/// Cuts at whitespace, and makes each punctuation mark a word.
PreTokenizer bert_pre_tokenizer();

/// Spells a word with the longest tokens that fit, from the left.
class WordPiece {
 public:
  /// Tokens that go on within a word start with `prefix`.
  WordPiece(const Vocabulary& vocabulary, std::string prefix, Token unknown,
            int64_t most_characters);

  /// A word that has too many characters, or cannot be spelled to its end, is one unknown token.
  void encode(const Vocabulary& vocabulary, std::string_view word,
              std::vector<Token>& tokens) const;

 private:
  std::string prefix_;
  Token unknown_;
  int64_t most_characters_;
  size_t longest_token_ = 0;
};

struct WordPieceDecoding {
  std::string prefix;
  /// Leaves out the space before punctuation and contractions.
  bool cleanup = true;

  std::string text_of(std::string_view spelling, bool at_start) const;
};

}  // namespace ferrule::tokenizer
