#pragma once

#include <vector>

#include "pattern.hpp"

// The steps between a text and the words that a model encodes.
namespace ferrule::tokenizer {

/// What SentencePiece writes for a space.
constexpr std::string_view kSpaceMark = "\u2581";
constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// Steps that each lengthen a text would together do so exponentially. This adds up what each
/// makes of one text, and refuses too much.
class GrowthLimit {
 public:
  GrowthLimit(size_t text_bytes, size_t steps) : text_bytes_(text_bytes), totals_(steps) {}
  void count(size_t step, size_t bytes);

 private:
  size_t text_bytes_;
  std::vector<size_t> totals_;
};

using Normalizer = std::function<std::string(std::string_view)>;

Normalizer prepending(std::string_view prefix);
Normalizer replacing(const Pattern& pattern, std::string_view replacement);

struct Piece {
  /// Never empty.
  std::string_view text;
  bool starts_input;

  /// `part` is a view into `text`.
  Piece narrowed(std::string_view part) const {
    return {part, starts_input && part.data() == text.data()};
  }
};
using PieceSink = std::function<void(Piece)>;
using PreTokenizer = std::function<void(Piece, const PieceSink&)>;

/// What becomes of a delimiter.
enum class SplitBehavior { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };
enum class PrependScheme { kAlways, kFirst, kNever };

/// The delimiters are the matches or, with `invert`, what lies between them.
PreTokenizer splitting(const Pattern& pattern, SplitBehavior behavior = SplitBehavior::kIsolated,
                       bool invert = false);
PreTokenizer splitting_digits(bool individually);
/// Puts a space before a piece that has none.
void with_space_before(Piece piece, const PieceSink& sink);
/// Spells the bytes of each piece, after GPT-2's splitting if `split` is set.
PreTokenizer byte_level(bool add_prefix_space, bool split);
PreTokenizer metaspace(const std::string& mark, PrependScheme scheme, bool split);

}  // namespace ferrule::tokenizer
