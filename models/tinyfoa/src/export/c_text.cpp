#include "export/c_text.hpp"

#include <cmath>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace ferrule::tinyfoa {

std::string c_string(std::string_view text) {
  // A C99 compiler need not take a longer literal.
  constexpr size_t kLongestLiteral = 4095;
  std::string spelled;
  if (text.size() > kLongestLiteral) {
    CList list(spelled);
    for (const unsigned char byte : text) list.add(fmt::format("'\\{:o}'", byte));
    return "(const char[]){" + spelled + " 0}";
  }
  char previous = 0;
  for (const unsigned char byte : text) {
    // Two question marks may start a trigraph.
    if (byte == '"' || byte == '\\' || (byte == '?' && previous == '?')) spelled += '\\';
    // Unlike a hexadecimal escape, an octal one ends after three digits.
    spelled += byte < ' ' || byte > '~' ? fmt::format("\\{:03o}", byte) : std::string(1, byte);
    previous = byte;
  }
  return '"' + spelled + '"';
}

std::string c_comment_text(std::string_view text) {
  std::string safe;
  for (const char letter : in_quotes(text)) {
    const std::string pair{safe.empty() ? ' ' : safe.back(), letter};
    if (pair == "*/" || pair == "/*" || pair == "??") safe += ' ';
    safe += letter;
  }
  return safe;
}

std::string c_float(float value) {
  if (!std::isfinite(value)) refuse("export: a constant is not finite; the model is damaged");
  const std::string digits = fmt::format("{}", value);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0F" : "F");
}

std::string c_identifier(std::string_view name) {
  const bool starts_with_letter = !name.empty() && ascii_lower(name[0]) != ascii_upper(name[0]);
  std::string identifier = starts_with_letter ? "" : "model_";
  for (; !name.empty(); name.remove_prefix(first_character(name).size)) {
    identifier += is_ascii_alphanumeric(name[0]) ? name[0] : '_';
  }
  return identifier;
}

void CList::add(std::string_view item) {
  constexpr size_t kWidth = 100;
  if (column_ == 0 || column_ + item.size() + 2 > kWidth) {
    text_ += "\n ";
    column_ = 1;
  }
  text_.append(" ").append(item).append(",");
  column_ += item.size() + 2;
}

}  // namespace ferrule::tinyfoa
