#pragma once

#include "vocabulary.hpp"

namespace ferrule::tokenizer {

/// The pairs of tokens that may be joined, in a flat hash table.
class MergeTable {
 public:
  struct Merge {
    Token left = kNoToken;
    Token right = kNoToken;
    Token joined = kNoToken;
    uint32_t rank = 0;
  };

  explicit MergeTable(size_t capacity = 0);

  /// Earlier merges are applied first. A part or a result that is no token is an InputError.
  void add(const Vocabulary& vocabulary, std::string_view left, std::string_view right);
  /// Its `joined` is kNoToken if the pair has no merge.
  const Merge& find(Token left, Token right) const { return slots_[slot_of(left, right)]; }

 private:
  size_t slot_of(Token left, Token right) const;

  std::vector<Merge> slots_;
  uint32_t count_ = 0;
};

/// Refuses far more merges than any model has.
void check_merge_count(size_t count);

/// The two parts of a merge that is written "left right".
std::pair<std::string_view, std::string_view> split_merge(std::string_view merge);

/// The tokens <0x00> to <0xFF>, with kNoToken for those that are missing.
std::vector<Token> find_byte_tokens(const Vocabulary& vocabulary);

/// Byte-pair encoding.
struct Bpe {
  MergeTable merges;
  /// SentencePiece has a score for each token in place of merges, and makes the highest first.
  std::vector<double> scores;
  /// A word that is a token needs no merges.
  bool ignore_merges = false;
  /// These spell a character that has no token. Without them it is `unknown`, or else left out.
  std::vector<Token> byte_tokens;
  Token unknown = kNoToken;
  bool fuse_unknown = false;
};

/// Encodes one word after another in n log n time, reusing its buffers.
class WordEncoder {
 public:
  WordEncoder(const Vocabulary& vocabulary, const Bpe& bpe) : vocabulary_(vocabulary), bpe_(bpe) {}

  void encode(std::string_view word, std::vector<Token>& tokens);

 private:
  /// A node of a linked list, whose ends are -1.
  struct Symbol {
    Token token;
    int32_t previous;
    int32_t next;
    /// Its text in the word, which is empty once the previous symbol has absorbed it.
    uint32_t offset;
    uint32_t size;
  };
  struct Candidate {
    double priority;
    int32_t left;
    Token joined;

    bool operator<(const Candidate& other) const {
      return priority != other.priority ? priority < other.priority : left > other.left;
    }
  };

  void split_into_characters();
  template <class Append>
  void spell_unknown(std::string_view character, bool& after_unknown, const Append& append) const;
  Candidate candidate_at(int32_t left) const;
  void consider(int32_t left);
  void merge_all();

  const Vocabulary& vocabulary_;
  const Bpe& bpe_;
  std::string_view word_;
  std::vector<Symbol> symbols_;
  std::vector<Candidate> heap_;
};

}  // namespace ferrule::tokenizer
