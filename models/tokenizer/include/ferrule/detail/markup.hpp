#pragma once

#include <map>

#include "ferrule/tokenizer.hpp"

#pragma GCC visibility push(default)
// What language::ChatFormat needs of a tokenizer; no part of the API.
namespace ferrule::detail {

struct ChatSettings {
  /// The file that holds the template.
  std::string path;
  /// The template named tool_use.
  std::optional<std::string> tool_template;
  /// Spellings by the names that templates know them by, such as "bos_token".
  std::map<std::string, std::string> token_variables;
  /// A chat opens with it, even if the template leaves it out.
  std::optional<Token> first_token;
};

struct Marker {
  Token token;
  size_t offset;
  size_t size;
};

struct Markup {
  const ChatSettings& chat_settings() const;
  /// The special tokens in a template's own text, and others that are spelled like <tag> or [TAG]
  /// and are added tokens or cannot be reached by merges.
  std::vector<Marker> find_markers(std::string_view markup) const;
  /// Encodes the text between two markers, in which special tokens and those of `plain` stay text.
  std::vector<Token> encode_between(std::optional<Token> before, std::string_view text,
                                    std::optional<Token> after, std::span<const Token> plain) const;

  const Tokenizer& tokenizer;
};

}  // namespace ferrule::detail
#pragma GCC visibility pop
