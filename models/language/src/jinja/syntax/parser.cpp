#include "jinja/syntax/parser.hpp"

#include <algorithm>

#include "base/refuse.hpp"

namespace ferrule::jinja {

Parser::Nesting::Nesting(Parser& parser) : parser_(parser) {
  constexpr int kDeepest = 64;
  if (parser.depth_ == kDeepest) {
    parser.fail(fmt::format("tags and brackets nest deeper than the limit of {}", kDeepest));
  }
  ++parser.depth_;
}

Parser::Parser(std::string_view source) : lexemes_(lex(source)) {
  for (const char* name : {"loop", "caller", "varargs", "kwargs"}) intern(name);
}

Tree Parser::run() && {
  Tree tree{statements(Syntax::kScope, {}), std::vector<std::string>(names_.size())};
  for (const auto& [spelling, name] : names_) tree.names[name] = spelling;
  return tree;
}

const Lexeme& Parser::peek(size_t ahead) const {
  return lexemes_[std::min(position_ + ahead, lexemes_.size() - 1)];
}

const Lexeme& Parser::advance() {
  const Lexeme& present = peek();
  ++position_;
  return present;
}

bool Parser::at(std::string_view word, size_t ahead) const {
  const Lexeme& lexeme = peek(ahead);
  return (lexeme.kind == Kind::kName || lexeme.kind == Kind::kSymbol) && lexeme.text == word;
}

bool Parser::skip(std::string_view word) {
  if (!at(word)) return false;
  advance();
  return true;
}

void Parser::expect(std::string_view word) {
  if (!skip(word)) fail_expecting(in_quotes(word));
}

const std::string& Parser::expect(Kind kind, std::string_view description) {
  if (peek().kind != kind) fail_expecting(description);
  return advance().text;
}

void Parser::fail(const std::string& message) const { refuse("line {}: {}", peek().line, message); }

void Parser::fail_expecting(std::string_view description) const {
  fail(fmt::format("expected {}, not {}", description,
                   peek().kind == Kind::kEnd ? "the end" : in_quotes(peek().text, 60)));
}

Name Parser::intern(const std::string& spelling) {
  return names_.try_emplace(spelling, static_cast<Name>(names_.size())).first->second;
}

Node Parser::constant(Value value) const {
  return {.kind = Syntax::kConstant, .line = peek().line, .value = std::move(value)};
}

void Parser::adopt(Node& parent, Node child) const {
  // A chain such as a + b + c grows deep without any recursion of the parser.
  constexpr int kTallest = 300;
  if (child.height >= kTallest) {
    fail(fmt::format("an expression has more than the limit of {} steps in a row", kTallest));
  }
  parent.height = std::max(parent.height, child.height + 1);
  parent.children.push_back(std::move(child));
}

Tree parse(std::string_view source) {
  if (const std::optional<size_t> offset = find_invalid_utf8(source)) {
    refuse("byte {} is not UTF-8", *offset);
  }
  Tree tree = Parser(source).run();
  analyze(tree);
  return tree;
}

}  // namespace ferrule::jinja
