#include <algorithm>
#include <span>

#include "base/refuse.hpp"
#include "jinja/access.hpp"
#include "jinja/interpreter.hpp"

namespace ferrule::jinja {
namespace {

void add_named(Arguments& arguments, const Value& name, const Value& value) {
  const std::string_view spelling = name.text().view();
  if (find_entry(arguments.named, name)) refuse("the argument {} is repeated", in_quotes(spelling));
  arguments.named.emplace_back(name, value);
}

}  // namespace

Value Interpreter::evaluate(const Node& node, Scope& scope) {
  const Step step(*this);
  switch (node.kind) {
    case Syntax::kConstant:
      return node.value;
    case Syntax::kVariable:
      if (const Value* found = scope.find(node.name)) return *found;
      return given_[node.name] ? *given_[node.name] : Value::undefined(node.value);
    case Syntax::kList:
    case Syntax::kTuple:
      return {evaluate_all(node, scope),
              node.kind == Syntax::kList ? ListKind::kList : ListKind::kTuple};
    case Syntax::kDict:
      return evaluate_dict(node, scope);
    case Syntax::kAttribute:
    case Syntax::kItem:
    case Syntax::kSlice:
      return evaluate_access(node, scope);
    case Syntax::kCall:
    case Syntax::kFilter:
    case Syntax::kTest:
      return evaluate_call(node, scope);
    case Syntax::kComparison:
      return evaluate_comparison(node, scope);
    case Syntax::kConditional:
      return evaluate(node[evaluate(node[0], scope).truthy() ? 1 : 2], scope);
    case Syntax::kMacro:
      return make_macro(node, scope);
    case Syntax::kCapture: {
      Text text;
      execute_all(node[0], *make<Scope>(&scope), text);
      return text;
    }
    default:
      return evaluate_operator(node, scope);
  }
}

Values Interpreter::evaluate_all(const Node& node, Scope& scope) {
  Values values;
  values.reserve(node.children.size());
  for (const Node& child : node.children) values.push_back(evaluate(child, scope));
  return values;
}

Value Interpreter::evaluate_dict(const Node& node, Scope& scope) {
  const Values values = evaluate_all(node, scope);
  Entries entries;
  for (size_t index = 0; index < values.size(); index += 2) {
    set_entry(entries, values[index], values[index + 1]);
  }
  return entries;
}

Value Interpreter::evaluate_access(const Node& node, Scope& scope) {
  if (node.kind == Syntax::kSlice) {
    const Values parts = evaluate_all(node, scope);
    return get_slice(parts[0], parts[1], parts[2], parts[3]);
  }
  const Value object = evaluate(node[0], scope);
  if (node.kind == Syntax::kAttribute) return get_attribute(object, node.value);
  return get_item(object, evaluate(node[1], scope));
}

Value Interpreter::evaluate_call(const Node& node, Scope& scope) {
  const Value subject = evaluate(node[0], scope);
  Arguments arguments;
  for (const Node& argument : std::span(node.children).subspan(1)) {
    if (argument.kind == Syntax::kKeyword) {
      add_named(arguments, argument.value, evaluate(argument[0], scope));
    } else if (argument.kind == Syntax::kSpreadList) {
      const Values items = items_of(evaluate(argument[0], scope));
      arguments.positional.insert(arguments.positional.end(), items.begin(), items.end());
    } else if (argument.kind == Syntax::kSpreadDict) {
      const Value dict = evaluate(argument[0], scope);
      if (dict.dict() == nullptr) dict.refuse_as("a dict after **");
      for (const auto& [name, value] : dict.dict()->entries) add_named(arguments, name, value);
    } else {
      arguments.positional.push_back(evaluate(argument, scope));
    }
  }
  if (node.kind == Syntax::kCall) return call(subject, arguments);
  const std::string_view name = node.value.text().view();
  if (node.kind == Syntax::kTest) return apply_test(name, subject, std::move(arguments));
  return apply_filter(name, subject, std::move(arguments));
}

Value Interpreter::evaluate_operator(const Node& node, Scope& scope) {
  Value first = evaluate(node[0], scope);
  switch (node.kind) {
    case Syntax::kNegative:
      return negate(first);
    case Syntax::kPositive:
      return first.is_integer() ? Value(first.integer()) : Value(first.number());
    case Syntax::kNot:
      return !first.truthy();
    case Syntax::kAnd:
    case Syntax::kOr:
      if (first.truthy() == (node.kind == Syntax::kOr)) return first;
      return evaluate(node[1], scope);
    default:
      return operate(node.op, first, evaluate(node[1], scope));
  }
}

Value Interpreter::evaluate_comparison(const Node& node, Scope& scope) {
  Value left = evaluate(node[0], scope);
  for (const Node& operand : std::span(node.children).subspan(1)) {
    Value right = evaluate(operand[0], scope);
    if (!operate(operand.op, left, right).truthy()) return false;
    left = std::move(right);
  }
  return true;
}

Value Interpreter::make_macro(const Node& node, Scope& scope) {
  return make_function(
      [this, &node, weak = scope.weak_from_this()](const Value&, Arguments& given) {
        const std::shared_ptr<const Scope> outer = weak.lock();
        if (!outer)
          refuse("calling a macro after the end of the block that defines it is not supported");
        return call_macro(node, *outer, given);
      });
}

Value Interpreter::call_macro(const Node& node, const Scope& outer, Arguments& arguments) {
  const Step step(*this);
  const auto scope = make<Scope>(&outer);
  Vector<const Node*> defaulted;
  for (const Node& parameter : std::span(node.children).subspan(1)) {
    const std::optional<Value> given = arguments.take_optional(parameter.value.text().view());
    scope->set(parameter.name, given.value_or(Value::undefined(parameter.value)));
    if (!given && !parameter[0].absent()) defaulted.push_back(&parameter);
  }
  const auto reads = [&](Name name) { return std::ranges::count(node.names, name) != 0; };
  if (reads(kVarargsName))
    scope->set(kVarargsName, {arguments.take_positional(), ListKind::kTuple});
  if (reads(kCallerName)) {
    scope->set(kCallerName, arguments.take_keyword("caller").value_or(Value()));
  }
  if (reads(kKwargsName)) scope->set(kKwargsName, arguments.take_named());
  arguments.finish();
  for (const Node* parameter : defaulted) {
    scope->set(parameter->name, evaluate((*parameter)[0], *scope));
  }

  const int line = line_;
  Text text;
  execute_all(node[0], *scope, text);
  line_ = line;
  return text;
}

}  // namespace ferrule::jinja
