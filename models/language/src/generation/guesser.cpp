#include "generation/guesser.hpp"

#include <algorithm>
#include <bit>

#include "base/refuse.hpp"
#include "generation/logits.hpp"
#include "generation/softmax.hpp"

namespace ferrule::language {
namespace {

/// A guess saves a pass if it and all before it are right. On a CPU, checking it costs a fifth to a
/// third of one.
constexpr double kWorthwhileChance = 0.4;

Token likeliest_of(const Model& draft, std::span<const float> logits) {
  try {
    return likeliest(logits);
  } catch (const Error& error) {
    refuse("{}: {}", draft.path(), error.what());
  }
}

}  // namespace

void Guesser::append(Token token) {
  if (match_.length != 0) {
    Record& record = records_[std::bit_width(match_.length)];
    record.hits += text_[match_.next] == token ? 1 : 0;
    record.tries += 1;
  }
  text_.push_back(token);
  match_ = longest_match();
}

/// The latest among equals.
Guesser::Match Guesser::longest_match() const {
  Match best;
  const size_t size = text_.size();
  for (size_t next = size - 1; next > 0 && best.length < kLongestMatch; --next) {
    size_t length = 0;
    while (length < std::min(next, kLongestMatch) &&
           text_[next - 1 - length] == text_[size - 1 - length]) {
      ++length;
    }
    if (length > best.length && text_[next] != Sequence::kEmbedding) best = {next, length};
  }
  return best;
}

/// Longer matches are believed more at first, and this text's record soon outweighs that.
double Guesser::chance(size_t length) const {
  constexpr double kPriorTries = 4;
  const double prior = static_cast<double>(length) / (static_cast<double>(length) + 2.5);
  const Record& record = records_[std::bit_width(std::min(length, kLongestMatch))];
  return (record.hits + kPriorTries * prior) / (record.tries + kPriorTries);
}

std::vector<Token> Guesser::from_text(int64_t most) const {
  std::vector<Token> guesses;
  double all_right = 1;
  for (size_t i = 0; match_.length != 0 && std::ssize(guesses) < most; ++i) {
    // A match that runs into the guesses themselves is a loop.
    const size_t place = match_.next + i;
    const Token token = place < text_.size() ? text_[place] : guesses[place - text_.size()];
    all_right *= chance(match_.length + i);
    if (all_right < kWorthwhileChance || token == Sequence::kEmbedding) break;
    guesses.push_back(token);
  }
  return guesses;
}

std::vector<Token> Guesser::from_draft(int64_t most) {
  const Model& model = draft_->model();
  // Its last token is always fed, since the logits after it are needed.
  const auto known = std::span(text_).first(text_.size() - 1);
  draft_->rewind_to(std::ranges::mismatch(known, draft_->tokens()).in1 - known.begin());
  std::vector<Token> unread(text_.begin() + draft_->position(), text_.end());
  const auto is_foreign = [&](Token token) {
    return token < 0 || token >= model.vocabulary_size();
  };
  if (std::ranges::any_of(unread, is_foreign)) return {};
  most = std::min(most, model.context_length() + 1 - std::ssize(text_));

  std::vector<Token> guesses;
  for (double all_right = 1; std::ssize(guesses) < most;) {
    std::vector<float> logits = read_logits(*draft_, unread, Sequence::Logits::last);
    const Token token = likeliest_of(model, logits);
    exponentiate(logits, logits[token], 1);
    // Two models agree more often than either is sure, so a doubtful guess is checked too.
    all_right /= total(logits);
    guesses.push_back(token);
    if (all_right < kWorthwhileChance) break;
    unread = {token};
  }
  return guesses;
}

std::vector<Token> Guesser::guess(int64_t most) {
  std::vector<Token> guesses = from_text(most);
  return guesses.size() > 1 || draft_ == nullptr || most == 0 ? guesses : from_draft(most);
}

}  // namespace ferrule::language
