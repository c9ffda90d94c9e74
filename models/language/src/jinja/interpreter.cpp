#include "jinja/interpreter.hpp"

#include "base/refuse.hpp"
#include "jinja/loop.hpp"
#include "jinja/printing.hpp"

namespace ferrule::jinja {

Text render(const Tree& tree, const Entries& variables, const std::tm& now, const Limits& limits) {
  return Interpreter(tree, variables, now).run(limits);
}

const Value* Interpreter::Scope::find(Name name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    Budget::spend(scope->variables.size() / 16);
    for (const auto& [candidate, value] : scope->variables) {
      if (candidate == name) return &value;
    }
  }
  return nullptr;
}

void Interpreter::Scope::set(Name name, Value value) {
  Budget::spend(1 + variables.size() / 16);
  for (auto& variable : variables) {
    if (variable.first != name) continue;
    variable.second = std::move(value);
    return;
  }
  variables.emplace_back(name, std::move(value));
}

Interpreter::Step::Step(Interpreter& interpreter) : depth_(interpreter.depth_) {
  constexpr int kDeepest = 500;
  Budget::spend();
  if (depth_ == kDeepest) refuse("it recurses deeper than the limit of {} levels", kDeepest);
  ++depth_;
}

Interpreter::Interpreter(const Tree& tree, const Entries& variables, const std::tm& now)
    : tree_(tree), globals_(now) {
  std::map<std::string_view, const Value*> by_name;
  for (const auto& [name, value] : variables) by_name[name.text().view()] = &value;
  for (const std::string& name : tree.names) {
    const auto found = by_name.find(name);
    given_.push_back(found != by_name.end() ? *found->second : globals_.find(name));
  }
}

Text Interpreter::run(const Limits& limits) {
  const Budget budget(limits);
  try {
    Text out;
    execute_all(tree_.root, *make<Scope>(nullptr), out);
    if (out.size() > limits.output_bytes) {
      refuse("it writes more than the limit of {} bytes", limits.output_bytes);
    }
    return out;
  } catch (const InputError& error) {
    refuse("line {}: {}", line_, error.what());
  }
}

Interpreter::Flow Interpreter::execute_all(const Node& block, Scope& scope, Text& out) {
  Budget::spend(block.names.size() / 16);
  for (const Name name : block.names) {
    if (given_[name] && scope.find(name) == nullptr) scope.set(name, {});
  }
  for (const Node& statement : block.children) {
    if (const Flow flow = execute(statement, scope, out); flow != Flow::kNext) return flow;
  }
  return Flow::kNext;
}

Interpreter::Flow Interpreter::execute(const Node& node, Scope& scope, Text& out) {
  const Step step(*this);
  line_ = node.line;
  switch (node.kind) {
    case Syntax::kPrint:
      for (const Node& expression : node.children) print(out, evaluate(expression, scope));
      return Flow::kNext;
    case Syntax::kSet:
      assign(node[0], evaluate(node[1], scope), scope);
      return Flow::kNext;
    case Syntax::kIf:
      for (size_t index = 0; index < node.children.size(); index += 2) {
        line_ = node[index].line;
        if (evaluate(node[index], scope).truthy()) return execute_all(node[index + 1], scope, out);
      }
      return Flow::kNext;
    case Syntax::kFor:
      return execute_loop(node, evaluate(node[1], scope), 0, scope, out);
    case Syntax::kWith: {
      const auto inner = make<Scope>(&scope);
      assign(node[0], evaluate(node[1], scope), *inner);
      return execute_all(node[2], *inner, out);
    }
    default:
      return node.kind == Syntax::kBreak ? Flow::kBreak : Flow::kContinue;
  }
}

Interpreter::Flow Interpreter::execute_loop(const Node& node, const Value& items, int level,
                                            Scope& scope, Text& out) {
  const Step step(*this);
  const auto scope_with = [&](const Value& item) {
    auto inner = make<Scope>(&scope);
    assign(node[0], item, *inner);
    return inner;
  };
  Loop::State state{.source = Cursor(items), .level = level};
  state.condition = [&](const Value& item) {
    return node[2].absent() || evaluate(node[2], *scope_with(item)).truthy();
  };
  if (node.value.truthy()) {
    state.recurse = [&](const Value& nested) {
      Text text;
      execute_loop(node, nested, level + 1, scope, text);
      return text;
    };
  }
  const auto loop = make<Loop>();
  loop->attach(&state);

  // As in Jinja, `else` also runs if every pass ended early.
  bool finished_a_pass = false;
  for (Flow flow = Flow::kNext; flow != Flow::kBreak && state.has(state.reached + 1);) {
    const auto inner = scope_with(Value(state.items[state.reached++]));
    inner->set(kLoopName, loop);
    flow = execute_all(node[3], *inner, out);
    finished_a_pass = finished_a_pass || flow == Flow::kNext;
  }
  // An error ends the whole run, so nothing reads `loop` after one.
  loop->attach(nullptr);
  if (finished_a_pass || node[4].absent()) return Flow::kNext;
  return execute_all(node[4], *make<Scope>(&scope), out);
}

void Interpreter::assign(const Node& target, const Value& value, Scope& scope) {
  if (target.kind == Syntax::kVariable) return scope.set(target.name, value);
  if (target.kind == Syntax::kAttribute) {
    const Value object = evaluate(target[0], scope);
    auto* space = dynamic_cast<Namespace*>(object.object());
    if (space == nullptr) object.refuse_as("a namespace to set an attribute of");
    return space->set(target.value, value);
  }
  const Values items = items_of(value);
  if (items.size() != target.children.size()) {
    refuse("cannot unpack {} values into {} names", items.size(), target.children.size());
  }
  for (size_t index = 0; index < items.size(); ++index) assign(target[index], items[index], scope);
}

}  // namespace ferrule::jinja
