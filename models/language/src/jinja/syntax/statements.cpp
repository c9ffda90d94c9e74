#include <algorithm>

#include "base/refuse.hpp"
#include "jinja/syntax/parser.hpp"

namespace ferrule::jinja {

Node Parser::statements(Syntax kind, Words ends) {
  const Nesting nesting(*this);
  Node block = node(kind);
  while (peek().kind != Kind::kEnd) {
    const Lexeme& opening = advance();
    if (opening.kind == Kind::kData) {
      adopt(block, node(Syntax::kPrint, constant(Text(opening.text))));
    } else if (opening.kind == Kind::kOpenPrint) {
      adopt(block, node(Syntax::kPrint, tuple(&Parser::expression)));
      expect(Kind::kClosePrint, "}}");
    } else {
      if (std::ranges::any_of(ends, [&](std::string_view end) { return at(end); })) return block;
      adopt(block, statement());
      expect(Kind::kCloseTag, "%}");
    }
    block.children.back().line = opening.line;
  }
  if (ends.size() > 0) fail_expecting(*std::rbegin(ends));
  return block;
}

Node Parser::body(Syntax kind, Words ends) {
  skip(":");
  expect(Kind::kCloseTag, "%}");
  return statements(kind, ends);
}

Node Parser::body_until(std::string_view end) {
  Node scope = body(Syntax::kScope, {end});
  expect(end);
  return scope;
}

Node Parser::statement() {
  if (skip("if")) return if_statement();
  if (skip("for")) return for_statement();
  if (skip("set")) return set_statement();
  if (skip("with")) return with_statement();
  if (skip("call")) return call_statement();
  if (skip("break")) return node(Syntax::kBreak);
  if (skip("continue")) return node(Syntax::kContinue);
  if (skip("generation")) return node(Syntax::kPrint, captured({}, "endgeneration"));
  if (skip("filter")) return node(Syntax::kPrint, captured(filter({}), "endfilter"));
  if (skip("macro")) {
    Node name = variable();
    return node(Syntax::kSet, std::move(name), macro(parameters(), "endmacro"));
  }
  if (skip("print")) {
    Node print = node(Syntax::kPrint, expression());
    while (skip(",")) adopt(print, expression());
    return print;
  }
  const bool is_jinja =
      std::ranges::any_of(Words{"autoescape", "block", "extends", "from", "import", "include"},
                          [&](std::string_view tag) { return at(tag); });
  fail(fmt::format("the tag {} is {}", in_quotes(peek().text, 60),
                   is_jinja ? "not supported" : "unknown, or out of place"));
}

Node Parser::if_statement() {
  Node result = node(Syntax::kIf);
  do {
    adopt(result, tuple(&Parser::disjunction));
    adopt(result, body(Syntax::kBlock, {"elif", "else", "endif"}));
  } while (skip("elif"));
  if (skip("else")) {
    adopt(result, constant(true));
    adopt(result, body(Syntax::kBlock, {"endif"}));
  }
  expect("endif");
  return result;
}

Node Parser::for_statement() {
  Node result = node(Syntax::kFor, tuple(&Parser::target));
  expect("in");
  adopt(result, tuple(&Parser::disjunction));
  adopt(result, skip("if") ? expression() : Node());
  result.value = skip("recursive");
  adopt(result, body(Syntax::kScope, {"else", "endfor"}));
  adopt(result, skip("else") ? body(Syntax::kScope, {"endfor"}) : Node());
  expect("endfor");
  return result;
}

Node Parser::set_statement() {
  Node targets = tuple(&Parser::target);
  Node value = skip("=") ? tuple(&Parser::expression) : captured({}, "endset");
  return node(Syntax::kSet, std::move(targets), std::move(value));
}

Node Parser::with_statement() {
  Node targets = node(Syntax::kTuple);
  Node values = node(Syntax::kTuple);
  while (peek().kind != Kind::kCloseTag) {
    if (!targets.children.empty()) expect(",");
    adopt(targets, tuple(&Parser::target));
    expect("=");
    adopt(values, expression());
  }
  return node(Syntax::kWith, std::move(targets), std::move(values), body_until("endwith"));
}

Node Parser::call_statement() {
  std::vector<Node> of_caller = at("(") ? parameters() : std::vector<Node>();
  Node call = expression();
  if (call.kind != Syntax::kCall) fail("the tag call needs a call of a macro");
  adopt(call, node(Syntax::kKeyword, macro(std::move(of_caller), "endcall")));
  call.children.back().value = Text("caller");
  return node(Syntax::kPrint, std::move(call));
}

Node Parser::captured(Node subject, std::string_view end) {
  while (skip("|")) subject = filter(std::move(subject));
  Node text = node(Syntax::kCapture, body_until(end));
  Node* inner = &subject;
  for (; !inner->absent(); inner = inner->children.data()) inner->height += text.height;
  *inner = std::move(text);
  return subject;
}

Node Parser::target() {
  if (skip("(")) {
    const Nesting nesting(*this);
    Node inner = tuple(&Parser::target);
    expect(")");
    return inner;
  }
  Node result = variable();
  if (!skip(".")) return result;
  result = node(Syntax::kAttribute, std::move(result));
  result.value = Text(expect(Kind::kName, "a name"));
  return result;
}

Node Parser::variable() {
  for (const char* constant : {"true", "True", "false", "False", "none", "None"}) {
    if (at(constant)) fail_expecting("a variable");
  }
  Node result = node(Syntax::kVariable);
  const std::string& spelling = expect(Kind::kName, "a name");
  result.name = intern(spelling);
  result.value = Text(spelling);
  return result;
}

std::vector<Node> Parser::parameters() {
  std::vector<Node> result;
  expect("(");
  while (!skip(")")) {
    if (!result.empty()) expect(",");
    Node parameter = variable();
    parameter.kind = Syntax::kParameter;
    adopt(parameter, skip("=") ? expression() : Node());
    if (parameter[0].absent() && !result.empty() && !result.back()[0].absent()) {
      fail("a parameter without a default follows one with a default");
    }
    result.push_back(std::move(parameter));
  }
  return result;
}

Node Parser::macro(std::vector<Node> parameters, std::string_view end) {
  const auto reads_before = reads_;
  Node result = node(Syntax::kMacro, body_until(end));
  for (const Name name : {kCallerName, kVarargsName, kKwargsName}) {
    if (reads_[name] > reads_before[name] &&
        std::ranges::count(parameters, name, &Node::name) == 0) {
      result.names.push_back(name);
    }
  }
  for (Node& parameter : parameters) adopt(result, std::move(parameter));
  return result;
}

}  // namespace ferrule::jinja
