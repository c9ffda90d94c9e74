#include <algorithm>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "jinja/syntax/parser.hpp"

namespace ferrule::jinja {

Node Parser::tuple(Node (Parser::*item)()) {
  Node first = (this->*item)();
  if (!at(",")) return first;
  Node items = node(Syntax::kTuple, std::move(first));
  while (skip(",") && !at(")") && peek().kind != Kind::kCloseTag &&
         peek().kind != Kind::kClosePrint) {
    adopt(items, (this->*item)());
  }
  return items;
}

Node Parser::expression() {
  const Nesting nesting(*this);
  Node result = disjunction();
  while (skip("if")) {
    Node condition = disjunction();
    Node otherwise = skip("else") ? expression() : constant(Undefined{});
    result =
        node(Syntax::kConditional, std::move(condition), std::move(result), std::move(otherwise));
  }
  return result;
}

Node Parser::disjunction() {
  Node left = conjunction();
  while (skip("or")) left = node(Syntax::kOr, std::move(left), conjunction());
  return left;
}

Node Parser::conjunction() {
  Node left = negation();
  while (skip("and")) left = node(Syntax::kAnd, std::move(left), negation());
  return left;
}

Node Parser::negation() {
  if (!skip("not")) return comparison();
  const Nesting nesting(*this);
  return node(Syntax::kNot, negation());
}

std::optional<Operator> Parser::skip_operator(std::span<const Operator> operators) {
  for (const Operator op : operators) {
    if (op == Operator::kNotIn ? at("in", 1) && skip("not") && skip("in")
                               : skip(kOperatorSpellings[static_cast<int>(op)])) {
      return op;
    }
  }
  return {};
}

Node Parser::comparison() {
  using enum Operator;
  constexpr std::array kComparisons{kEqual,   kNotEqual,     kLess, kLessEqual,
                                    kGreater, kGreaterEqual, kIn,   kNotIn};
  Node chain = node(Syntax::kComparison, binary(0));
  while (const std::optional<Operator> op = skip_operator(kComparisons)) {
    adopt(chain, node(Syntax::kOperand, binary(0)));
    chain.children.back().op = *op;
  }
  return std::move(chain.children.size() == 1 ? chain.children[0] : chain);
}

Node Parser::binary(size_t level) {
  using enum Operator;
  static const std::vector<std::vector<Operator>> kLevels{
      {kAdd, kSubtract}, {kConcatenate}, {kMultiply, kDivide, kFloorDivide, kModulo}, {kPower}};
  if (level == kLevels.size()) return filtered(unary());
  Node left = binary(level + 1);
  while (const std::optional<Operator> op = skip_operator(kLevels[level])) {
    left = node(Syntax::kBinary, std::move(left), binary(level + 1));
    left.op = *op;
  }
  return left;
}

Node Parser::unary() {
  if (!at("-") && !at("+")) return postfix(primary());
  const Nesting nesting(*this);
  const Syntax kind = advance().text == "-" ? Syntax::kNegative : Syntax::kPositive;
  return node(kind, unary());
}

Node Parser::filtered(Node subject) {
  while (true) {
    if (skip("|")) {
      subject = filter(std::move(subject));
    } else if (skip("is")) {
      subject = test(std::move(subject));
    } else if (at("(")) {
      subject = with_arguments(node(Syntax::kCall, std::move(subject)));
    } else {
      return subject;
    }
  }
}

Node Parser::filter(Node subject) {
  Node result = node(Syntax::kFilter, std::move(subject));
  std::string name = expect(Kind::kName, "a name");
  while (skip(".")) name += "." + expect(Kind::kName, "a name");
  result.value = Text(name);
  return at("(") ? with_arguments(std::move(result)) : std::move(result);
}

Node Parser::test(Node subject) {
  const bool negated = skip("not");
  const bool has_arguments = at("(", 1);
  Node result = filter(std::move(subject));
  result.kind = Syntax::kTest;
  // One argument needs no parentheses.
  const bool starts_value =
      (peek().kind >= Kind::kName && peek().kind <= Kind::kReal) || at("[") || at("{");
  if (!has_arguments && starts_value && !at("else") && !at("or") && !at("and")) {
    if (at("is")) fail("tests cannot be chained with is");
    adopt(result, postfix(primary()));
  }
  return negated ? node(Syntax::kNot, std::move(result)) : std::move(result);
}

Node Parser::postfix(Node object) {
  while (true) {
    if (skip("[")) {
      object = subscript(std::move(object));
      expect("]");
    } else if (at("(")) {
      object = with_arguments(node(Syntax::kCall, std::move(object)));
    } else if (!skip(".")) {
      return object;
    } else if (peek().kind == Kind::kInteger) {
      object = node(Syntax::kItem, std::move(object), number());
    } else {
      object = node(Syntax::kAttribute, std::move(object));
      object.value = Text(expect(Kind::kName, "a name"));
    }
  }
}

Node Parser::subscript(Node object) {
  Node start = at(":") ? constant(None{}) : tuple(&Parser::expression);
  if (!at(":")) return node(Syntax::kItem, std::move(object), std::move(start));
  Node slice = node(Syntax::kSlice, std::move(object), std::move(start));
  while (slice.children.size() < 4) {
    adopt(slice, skip(":") && !at(":") && !at("]") ? expression() : constant(None{}));
  }
  return slice;
}

Node Parser::with_arguments(Node call) {
  expect("(");
  for (bool positional = true; !skip(")");) {
    if (at("*") || at("**")) {
      const Syntax kind = advance().text == "*" ? Syntax::kSpreadList : Syntax::kSpreadDict;
      adopt(call, node(kind, expression()));
      positional = false;
    } else if (peek().kind == Kind::kName && at("=", 1)) {
      const Value name = Text(advance().text);
      expect("=");
      adopt(call, node(Syntax::kKeyword, expression()));
      call.children.back().value = name;
      positional = false;
    } else {
      if (!positional) fail("an argument without a name follows one with a name");
      adopt(call, expression());
    }
    if (!at(")")) expect(",");
  }
  return call;
}

Node Parser::primary() {
  if (peek().kind == Kind::kInteger || peek().kind == Kind::kReal) return number();
  if (peek().kind == Kind::kString) {
    Text text;
    while (peek().kind == Kind::kString) text.append(advance().text);
    return constant(std::move(text));
  }
  if (skip("true") || skip("True")) return constant(true);
  if (skip("false") || skip("False")) return constant(false);
  if (skip("none") || skip("None")) return constant(None{});
  if (skip("[")) return collection(Syntax::kList, "]");
  if (skip("{")) return collection(Syntax::kDict, "}");
  if (skip("(")) {
    Node inner = at(")") ? node(Syntax::kTuple) : tuple(&Parser::expression);
    expect(")");
    return inner;
  }
  if (peek().kind != Kind::kName) fail_expecting("an expression");
  Node result = variable();
  if (result.name < std::ssize(reads_)) ++reads_[result.name];
  return result;
}

Node Parser::number() {
  const std::string& text = peek().text;
  std::optional<Value> value;
  if (peek().kind == Kind::kReal) {
    if (const std::optional<double> real = parse_number<double>(text)) value = *real;
  } else {
    const int base = text.starts_with("0x")   ? 16
                     : text.starts_with("0o") ? 8
                     : text.starts_with("0b") ? 2
                                              : 10;
    const char* last = text.data() + text.size();
    int64_t integer = 0;
    const auto [end, error] = std::from_chars(&text[base == 10 ? 0 : 2], last, integer, base);
    const bool has_leading_zero = base == 10 && text[0] == '0' && integer != 0;
    if (error == std::errc() && end == last && !has_leading_zero) value = integer;
  }
  if (!value) fail(fmt::format("the number {} is not supported", shortened(text, 60)));
  advance();
  return constant(*value);
}

Node Parser::collection(Syntax kind, std::string_view closing) {
  Node result = node(kind);
  while (!skip(closing)) {
    adopt(result, expression());
    if (kind == Syntax::kDict) {
      expect(":");
      adopt(result, expression());
    }
    if (!at(closing)) expect(",");
  }
  return result;
}

}  // namespace ferrule::jinja
