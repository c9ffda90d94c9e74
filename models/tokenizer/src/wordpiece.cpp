#include "wordpiece.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "base/refuse.hpp"
#include "unicode.hpp"

namespace ferrule::tokenizer {
namespace {

bool is_dropped_by_cleaning(int32_t code_point) {
  if (code_point == '\t' || code_point == '\n' || code_point == '\r') return false;
  const utf8proc_category_t category = utf8proc_category(code_point);
  return code_point == 0xFFFD || category == UTF8PROC_CATEGORY_CC ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_CO;
}

bool is_ideograph(int32_t code_point) {
  // As in the tokenizers library, whose extension E starts 256 late.
  constexpr std::array<std::pair<int32_t, int32_t>, 7> kBlocks{{{0x3400, 0x4DBF},
                                                                {0x4E00, 0x9FFF},
                                                                {0xF900, 0xFAFF},
                                                                {0x20000, 0x2A6DF},
                                                                {0x2A700, 0x2B81F},
                                                                {0x2B920, 0x2CEAF},
                                                                {0x2F800, 0x2FA1F}}};
  return std::ranges::any_of(kBlocks, [&](const auto& block) {
    return code_point >= block.first && code_point <= block.second;
  });
}

void append_letter(std::string& text, int32_t code_point, const BertNormalizerOptions& options) {
  std::array<int32_t, 4> parts{code_point};  // No canonical decomposition is longer.
  const utf8proc_ssize_t count =
      options.strip_accents
          ? utf8proc_decompose_char(code_point, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, {})
          : 1;
  for (const int32_t part : std::span(parts).first(count)) {
    if (options.strip_accents && utf8proc_category(part) == UTF8PROC_CATEGORY_MN) continue;
    append_character(text, options.lowercase ? utf8proc_tolower(part) : part);
    // The dotted I alone has two characters in lower case.
    if (options.lowercase && part == 0x130) append_character(text, 0x307);
  }
}

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

Normalizer bert_normalizer(const BertNormalizerOptions& options) {
  return [options](std::string_view text) {
    std::string normalized;
    while (!text.empty()) {
      const auto [code_point, size] = first_character(text);
      const bool is_space = options.clean_text && leading_whitespace(text.substr(0, size)) != 0;
      text.remove_prefix(size);
      if (options.clean_text && is_dropped_by_cleaning(code_point)) continue;
      const char* gap = options.handle_chinese_chars && is_ideograph(code_point) ? " " : "";
      normalized += gap;
      append_letter(normalized, is_space ? ' ' : code_point, options);
      normalized += gap;
    }
    return normalized;
  };
}

PreTokenizer bert_pre_tokenizer() {
  // All of ASCII's signs count as punctuation, even $ and +.
  constexpr std::string_view kMarks = R"(\p{P}!-/:-@\[-`{-~)";
  return splitting(Pattern::regex(fmt::format(R"([{0}]|[^\s{0}]+)", kMarks)),
                   SplitBehavior::kRemoved, true);
}

WordPiece::WordPiece(const Vocabulary& vocabulary, std::string prefix, Token unknown,
                     int64_t most_characters)
    : prefix_(std::move(prefix)), unknown_(unknown), most_characters_(most_characters) {
  // Each place in a word is looked up once for every length up to the longest token's.
  constexpr size_t kLongestPiece = 256;
  for (Token token = 0; token < vocabulary.size(); ++token) {
    if (vocabulary.kind(token) != TokenKind::kNormal) continue;
    longest_token_ = std::max(longest_token_, vocabulary.spelling(token).size());
    if (longest_token_ <= kLongestPiece) continue;
    refuse("the token {} has {} bytes, and the limit is {}", token, longest_token_, kLongestPiece);
  }
}

void WordPiece::encode(const Vocabulary& vocabulary, std::string_view word,
                       std::vector<Token>& tokens) const {
  const size_t first = tokens.size();
  const auto give_up = [&] {
    tokens.resize(first);
    tokens.push_back(unknown_);
  };
  if (std::ssize(word) - std::ranges::count_if(word, continues_character) > most_characters_) {
    return give_up();
  }
  for (std::string spelling; !word.empty(); spelling = prefix_) {
    size_t size = std::min(word.size(), longest_token_);
    for (spelling += word.substr(0, size); size > 0; --size, spelling.pop_back()) {
      if (size < word.size() && continues_character(word[size])) continue;
      const Token token = vocabulary.find(spelling);
      if (token == kNoToken || vocabulary.kind(token) != TokenKind::kNormal) continue;
      tokens.push_back(token);
      break;
    }
    if (size == 0) return give_up();
    word.remove_prefix(size);
  }
}

std::string WordPieceDecoding::text_of(std::string_view spelling, bool at_start) const {
  const bool continues = !at_start && spelling.starts_with(prefix);
  std::string text(at_start || continues ? "" : " ");
  text += spelling.substr(continues ? prefix.size() : 0);
  if (!cleanup) return text;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kRepairs{
      {{" .", "."},
       {" ?", "?"},
       {" !", "!"},
       {" ,", ","},
       {" ' ", "'"},
       {" n't", "n't"},
       {" 'm", "'m"},
       {" do not", " don't"},
       {" 's", "'s"},
       {" 've", "'ve"},
       {" 're", "'re"}}};
  for (const auto& [spaced, joined] : kRepairs) {
    for (size_t at = 0; (at = text.find(spaced, at)) != text.npos; at += joined.size()) {
      text.replace(at, spaced.size(), joined);
    }
  }
  return text;
}

}  // namespace ferrule::tokenizer
