#include "generation/jinja_source.hpp"

#include <algorithm>
#include <utility>

namespace ferrule::language {
namespace {

std::string_view take(std::string_view& rest, size_t count) {
  const std::string_view front = rest.substr(0, count);
  rest.remove_prefix(front.size());
  return front;
}

size_t next_tag(std::string_view text) {
  size_t brace = text.find('{');
  while (brace != text.npos && text.substr(brace + 1, 1).find_first_of("{%#") == text.npos) {
    brace = text.find('{', brace + 1);
  }
  return brace;
}

std::string_view unescaped(std::string_view letter) {
  if (letter == "n") return "\n";
  if (letter == "r") return "\r";
  if (letter == "t") return "\t";
  return letter;
}

}  // namespace

JinjaSource::JinjaSource(std::string_view source) {
  while (!source.empty()) {
    const std::string_view text = take(source, next_tag(source));
    if (text.find_first_not_of(" \t\r\n") != text.npos) add_literal(std::string(text));
    if (source.starts_with("{#")) {
      take(source, source.find("#}"));
      take(source, 2);
    } else {
      read_tag(source);
    }
  }
}

std::optional<std::string> JinjaSource::literal_with(std::string_view part) const {
  for (const Literal& literal : literals_) {
    if (literal.text.find(part) != std::string::npos) return literal.text;
  }
  return std::nullopt;
}

void JinjaSource::add_code(std::string_view code) {
  if (code.find_first_not_of(" \t\r\n") == code.npos) return;
  compact_ += code;
  code_ += code;
}

void JinjaSource::add_literal(std::string text) {
  compact_ += "'" + text + "'";
  literals_.push_back({std::exchange(code_, {}), std::move(text)});
}

void JinjaSource::read_tag(std::string_view& rest) {
  while (!rest.empty() && !rest.starts_with("}}") && !rest.starts_with("%}")) {
    if (rest.starts_with('\'') || rest.starts_with('"')) {
      read_string(rest);
    } else {
      add_code(take(rest, 1));
    }
  }
  add_code(take(rest, 2));
}

void JinjaSource::read_string(std::string_view& rest) {
  const std::string_view quote = take(rest, 1);
  std::string text;
  for (std::string_view next = take(rest, 1); !next.empty() && next != quote;
       next = take(rest, 1)) {
    text += next == "\\" ? unescaped(take(rest, 1)) : next;
  }
  add_literal(std::move(text));
}

}  // namespace ferrule::language
