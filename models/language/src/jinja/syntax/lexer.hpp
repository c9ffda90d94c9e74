#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ferrule::jinja {

struct Lexeme {
  enum class Kind {
    kData,
    kOpenPrint,
    kClosePrint,
    kOpenTag,
    kCloseTag,
    kName,
    kString,
    kInteger,
    kReal,
    kSymbol,
    kEnd,
  };

  Kind kind;
  /// A string's has no quotes or escapes, and a number's no underscores.
  std::string text;
  int line;
};

/// With transformers' trim_blocks and lstrip_blocks. The last one is kEnd.
std::vector<Lexeme> lex(std::string_view source);

}  // namespace ferrule::jinja
