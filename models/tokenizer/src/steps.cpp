#include "steps.hpp"

#include "base/refuse.hpp"
#include "unicode.hpp"

namespace ferrule::tokenizer {
namespace {

bool joins_previous(SplitBehavior behavior, bool previous_is_delimiter, bool is_delimiter) {
  switch (behavior) {
    case SplitBehavior::kMergedWithPrevious:
      return is_delimiter && !previous_is_delimiter;
    case SplitBehavior::kMergedWithNext:
      return previous_is_delimiter && !is_delimiter;
    case SplitBehavior::kContiguous:
      return previous_is_delimiter == is_delimiter;
    default:
      return false;
  }
}

void pass_on(Piece piece, const PieceSink& sink) { sink(piece); }

}  // namespace

void GrowthLimit::count(size_t step, size_t bytes) {
  constexpr size_t kFactor = 16;
  constexpr size_t kSlack = 1'024;
  totals_[step] += bytes;
  if (totals_[step] <= kFactor * text_bytes_ + kSlack) return;
  refuse("its normalizers and pre-tokenizers make a text of {} bytes more than {} times as long",
         text_bytes_, kFactor);
}

Normalizer prepending(std::string_view prefix) {
  return [start = std::string(prefix)](std::string_view text) {
    return text.empty() ? std::string() : start + std::string(text);
  };
}

Normalizer replacing(const Pattern& pattern, std::string_view replacement) {
  return [pattern, content = std::string(replacement)](std::string_view text) {
    return pattern.replace(text, content);
  };
}

PreTokenizer splitting(const Pattern& pattern, SplitBehavior behavior, bool invert) {
  return [=](Piece piece, const PieceSink& sink) {
    std::string_view held = piece.text.substr(0, 0);
    bool after_delimiter = false;
    pattern.partition(piece.text, [&](std::string_view part, bool matches) {
      const bool is_delimiter = matches != invert;
      if (joins_previous(behavior, after_delimiter, is_delimiter)) {
        held = {held.data(), held.size() + part.size()};
      } else {
        if (!held.empty()) sink(piece.narrowed(held));
        held = is_delimiter && behavior == SplitBehavior::kRemoved ? part.substr(0, 0) : part;
      }
      after_delimiter = is_delimiter;
    });
    if (!held.empty()) sink(piece.narrowed(held));
  };
}

PreTokenizer splitting_digits(bool individually) {
  return splitting(Pattern::regex(individually ? R"(\p{N})" : R"(\p{N}+)"));
}

void with_space_before(Piece piece, const PieceSink& sink) {
  if (piece.text.starts_with(' ')) return sink(piece);
  sink({std::string(" ").append(piece.text), piece.starts_input});
}

PreTokenizer byte_level(bool add_prefix_space, bool split) {
  const PreTokenizer spaced = add_prefix_space ? with_space_before : pass_on;
  const PreTokenizer words = split ? splitting(Pattern::regex(kGpt2Words)) : pass_on;
  return [=](Piece piece, const PieceSink& sink) {
    const PieceSink spell = [&](Piece word) { sink({spell_bytes(word.text), word.starts_input}); };
    spaced(piece, [&](Piece whole) { words(whole, spell); });
  };
}

PreTokenizer metaspace(const std::string& mark, PrependScheme scheme, bool split) {
  const Pattern space = Pattern::literal(" ");
  const PreTokenizer words =
      split ? splitting(Pattern::literal(mark), SplitBehavior::kMergedWithNext) : pass_on;
  return [=](Piece piece, const PieceSink& sink) {
    std::string marked = space.replace(piece.text, mark);
    const bool prepend =
        scheme == PrependScheme::kAlways || (scheme == PrependScheme::kFirst && piece.starts_input);
    if (prepend && !marked.starts_with(mark)) marked.insert(0, mark);
    words({marked, piece.starts_input}, sink);
  };
}

}  // namespace ferrule::tokenizer
