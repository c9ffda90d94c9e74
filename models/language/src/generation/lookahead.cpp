#include "generation/lookahead.hpp"

#include <algorithm>

#include "decoder/decoder.hpp"
#include "ferrule/device.hpp"
#include "generation/logits.hpp"

namespace ferrule::language {
namespace {

/// On a device, each guess brings back a row of logits, and each count of them takes new buffers.
int64_t default_guesses(const Model& model, bool has_draft) {
  const Context& context = model.network().as<Decoder>().contexts().output();
  return has_draft || !is_on_device(context.zeros({1})) ? kMostGuesses : 0;
}

}  // namespace

Lookahead::Lookahead(Sequence& sequence, const GenerateOptions& options, Generation& result)
    : sequence_(sequence),
      result_(result),
      guesser_(sequence.tokens(), options.draft),
      most_guesses_(options.guesses ? *options.guesses
                                    : default_guesses(sequence.model(), options.draft != nullptr)),
      confirmed_(sequence.position()) {}

Lookahead::~Lookahead() {
  if (sequence_.position() > confirmed_) sequence_.rewind_to(confirmed_);
}

std::span<const float> Lookahead::logits_after(Token token, int64_t most_later) {
  const Model& model = sequence_.model();
  if (most_guesses_ != 0) guesser_.append(token);
  if (confirmed_ < sequence_.position() && sequence_.tokens()[confirmed_] == token) {
    ++result_.right_guesses;
  } else {
    sequence_.rewind_to(confirmed_);
    std::vector<Token> batch = guesser_.guess(
        std::min({most_guesses_, most_later, model.context_length() - confirmed_ - 1}));
    // A draft's vocabulary may have more padding.
    const auto is_foreign = [&](Token guess) { return guess >= model.vocabulary_size(); };
    batch.erase(std::ranges::find_if(batch, is_foreign), batch.end());
    result_.guesses += std::ssize(batch);
    batch.insert(batch.begin(), token);
    logits_ = read_logits(sequence_, batch, Sequence::Logits::all);
  }
  const int64_t rows_left = sequence_.position() - confirmed_++;
  return std::span(logits_)
      .last(rows_left * model.vocabulary_size())
      .first(model.vocabulary_size());
}

}  // namespace ferrule::language
