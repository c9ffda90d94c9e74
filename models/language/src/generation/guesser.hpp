// Guesses at the next tokens, for the model to check in one pass. A wrong one costs only time.
#pragma once

#include <array>
#include <vector>

#include "ferrule/generation.hpp"

namespace ferrule::language {

class Guesser {
 public:
  /// `draft` may be null.
  Guesser(std::vector<Token> text, Sequence* draft) : text_(std::move(text)), draft_(draft) {}

  void append(Token token);
  /// As many as are likely enough to repay their checking.
  std::vector<Token> guess(int64_t most);

 private:
  /// The text's last `length` tokens also came just before `next`.
  struct Match {
    size_t next = 0;
    size_t length = 0;
  };
  /// How often a match foretold the next token, whether or not it was checked.
  struct Record {
    double hits = 0;
    double tries = 0;
  };
  static constexpr size_t kLongestMatch = 32;

  Match longest_match() const;
  double chance(size_t length) const;
  std::vector<Token> from_text(int64_t most) const;
  std::vector<Token> from_draft(int64_t most);

  std::vector<Token> text_;
  Sequence* draft_;
  Match match_;
  /// By the bit width of a match's length.
  std::array<Record, 7> records_;
};

}  // namespace ferrule::language
