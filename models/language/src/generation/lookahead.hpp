#pragma once

#include "generation/guesser.hpp"

namespace ferrule::language {

/// Gives the logits after each new token. It feeds guesses with the token, so that while they are
/// right, the next logits are there already. In the end the sequence holds no unconfirmed guess.
class Lookahead {
 public:
  Lookahead(Sequence& sequence, const GenerateOptions& options, Generation& result);
  Lookahead(const Lookahead&) = delete;
  Lookahead& operator=(const Lookahead&) = delete;
  ~Lookahead();

  /// Appends the token. No more than `most_later` others will follow it.
  std::span<const float> logits_after(Token token, int64_t most_later);
  /// The sequence's tokens, without the guesses.
  std::span<const Token> tokens() const { return std::span(sequence_.tokens()).first(confirmed_); }

 private:
  Sequence& sequence_;
  Generation& result_;
  Guesser guesser_;
  int64_t most_guesses_;
  int64_t confirmed_;
  /// A row for each token of the last pass, which ended at the sequence's position.
  std::vector<float> logits_;
};

}  // namespace ferrule::language
