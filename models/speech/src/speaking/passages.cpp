#include "speaking/passages.hpp"

#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "base/unicode.hpp"

namespace ferrule::speech {
namespace {

constexpr std::u32string_view kSpaces =
    U" \t\n\v\f\r\u0085\u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    U"\u200A\u2028\u2029\u202F\u205F\u3000";
constexpr std::u32string_view kSentenceEnds = U".!?\u2026\u061F\u0964\u3002\uFF01\uFF1F";

bool ends_sentence(char32_t character) {
  return kSentenceEnds.find(character) != kSentenceEnds.npos;
}

std::u32string with_single_spaces(std::string_view text) {
  std::u32string characters;
  for (text = as_utf8("the text", text); !text.empty();) {
    const auto [code_point, size] = first_character(text);
    text.remove_prefix(size);
    const bool is_space = kSpaces.find(code_point) != kSpaces.npos;
    if (is_space && (characters.empty() || characters.back() == ' ')) continue;
    characters += is_space ? U' ' : static_cast<char32_t>(code_point);
  }
  if (characters.ends_with(' ')) characters.pop_back();
  return characters;
}

size_t passage_size(std::u32string_view rest) {
  if (rest.size() <= kPassageCharacters) return rest.size();
  for (size_t size = kPassageCharacters; size > 0; --size) {
    // A point may lie within a number, and other scripts have no space after their marks.
    if (ends_sentence(rest[size - 1]) && (rest[size] == ' ' || rest[size - 1] >= U'\u3002')) {
      return size;
    }
  }
  return std::min(rest.rfind(' ', kPassageCharacters), kPassageCharacters);
}

}  // namespace

std::vector<std::string> passages_of(std::string_view text) {
  const std::u32string characters = with_single_spaces(text);
  std::vector<std::string> passages;
  for (std::u32string_view rest = characters; !rest.empty();) {
    const size_t size = passage_size(rest);
    passages.emplace_back();
    for (const char32_t character : rest.substr(0, size)) {
      append_character(passages.back(), static_cast<int32_t>(character));
    }
    rest.remove_prefix(size);
    if (rest.starts_with(' ')) rest.remove_prefix(1);
  }
  if (!characters.empty() && !ends_sentence(characters.back())) passages.back() += '.';
  return passages;
}

}  // namespace ferrule::speech
