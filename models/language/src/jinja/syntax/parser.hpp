#pragma once

#include <array>
#include <map>
#include <span>

#include "jinja/syntax/lexer.hpp"
#include "jinja/syntax/tree.hpp"

namespace ferrule::jinja {

/// Recursive descent, with Jinja's precedence.
class Parser {
 public:
  explicit Parser(std::string_view source);
  Tree run() &&;

 private:
  using Kind = Lexeme::Kind;
  using Words = std::initializer_list<std::string_view>;

  /// Counts one level of recursion while it lasts.
  class Nesting {
   public:
    explicit Nesting(Parser& parser);
    ~Nesting() { --parser_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    Parser& parser_;
  };

  const Lexeme& peek(size_t ahead = 0) const;
  const Lexeme& advance();
  /// A word is a name or a symbol.
  bool at(std::string_view word, size_t ahead = 0) const;
  bool skip(std::string_view word);
  void expect(std::string_view word);
  const std::string& expect(Kind kind, std::string_view description);
  [[noreturn]] void fail(const std::string& message) const;
  [[noreturn]] void fail_expecting(std::string_view description) const;

  Name intern(const std::string& spelling);
  Node constant(Value value) const;
  void adopt(Node& parent, Node child) const;
  template <class... Children>
  Node node(Syntax kind, Children&&... children) const {
    Node result{.kind = kind, .line = peek().line};
    (adopt(result, std::forward<Children>(children)), ...);
    return result;
  }

  // expressions.cpp, from the loosest binding to the tightest.
  /// One item, or a tuple of several without parentheses.
  Node tuple(Node (Parser::*item)());
  Node expression();
  Node disjunction();
  Node conjunction();
  Node negation();
  Node comparison();
  std::optional<Operator> skip_operator(std::span<const Operator> operators);
  Node binary(size_t level);
  Node unary();
  Node filtered(Node subject);
  Node filter(Node subject);
  Node test(Node subject);
  Node postfix(Node object);
  Node subscript(Node object);
  Node with_arguments(Node call);
  Node primary();
  Node number();
  Node collection(Syntax kind, std::string_view closing);

  // statements.cpp
  /// Stops after the opening of a tag that is one of `ends` or, without any, at the template's end.
  Node statements(Syntax kind, Words ends);
  /// Closes the present tag first.
  Node body(Syntax kind, Words ends);
  Node body_until(std::string_view end);
  Node statement();
  Node if_statement();
  Node for_statement();
  Node set_statement();
  Node with_statement();
  Node call_statement();
  /// `subject` stands in for the text that the block up to `end` yields.
  Node captured(Node subject, std::string_view end);
  Node target();
  Node variable();
  std::vector<Node> parameters();
  Node macro(std::vector<Node> parameters, std::string_view end);

  std::vector<Lexeme> lexemes_;
  size_t position_ = 0;
  int depth_ = 0;
  std::map<std::string, Name> names_;
  /// How often each of the four built-in names has been read so far.
  std::array<size_t, 4> reads_{};
};

}  // namespace ferrule::jinja
