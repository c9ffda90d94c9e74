// What may follow `is`.

#include "base/refuse.hpp"
#include "jinja/access.hpp"
#include "jinja/builtins.hpp"
#include "jinja/operators.hpp"
#include "jinja/printing.hpp"
#include "jinja/strings.hpp"

namespace ferrule::jinja {
namespace {

template <class T>
Value type_test(const Value& value, Arguments& /*arguments*/) {
  return value.is<T>();
}

template <bool kTruth>
Value truth_test(const Value& value, Arguments& /*arguments*/) {
  return value.is<bool>() && value.truthy() == kTruth;
}

template <Operator kOperator>
Value operator_test(const Value& value, Arguments& arguments) {
  return operate(kOperator, value, arguments.take(kOperator == Operator::kIn ? "seq" : "other"));
}

template <int kRest>
Value parity_test(const Value& value, Arguments& /*arguments*/) {
  return equal(operate(Operator::kModulo, value, 2), kRest);
}

Value divisible_test(const Value& value, Arguments& arguments) {
  return equal(operate(Operator::kModulo, value, arguments.take("num")), 0);
}

template <Case kCase>
Value case_test(const Value& value, Arguments& /*arguments*/) {
  return has_case(to_text(value).view(), kCase);
}

template <const Routines& (*kRoutines)()>
Value routine_test(const Value& value, Arguments& /*arguments*/) {
  return value.string() != nullptr && kRoutines().contains(value.text().view());
}

Value sequence_test(const Value& value, Arguments& /*arguments*/) {
  return value.list() ? value.list()->has_indices() : is_iterable(value);
}

Value callable_test(const Value& value, Arguments& /*arguments*/) {
  return value.object() ? value.object()->callable() : value.is<Undefined>();
}

Value sameas_test(const Value& value, Arguments& arguments) {
  const Value other = arguments.take("other");
  if (value.type() != other.type() || !equal(value, other)) return false;
  if (value.is<None>() || value.is<bool>() || value.object()) return true;
  if (value.is_integer() && value.integer() >= -5 && value.integer() <= 256) return true;
  if (value.dict()) return value.dict() == other.dict();
  if (value.type() == "list") return value.list() == other.list();
  // Whether these are one object is up to Python's implementation.
  refuse("sameas of two equal values of type {} is not supported", value.type());
}

}  // namespace

const Routines& tests() {
  static const Routines kTests{
      {"!=", operator_test<Operator::kNotEqual>},
      {"<", operator_test<Operator::kLess>},
      {"<=", operator_test<Operator::kLessEqual>},
      {"==", operator_test<Operator::kEqual>},
      {">", operator_test<Operator::kGreater>},
      {">=", operator_test<Operator::kGreaterEqual>},
      {"boolean", type_test<bool>},
      {"callable", callable_test},
      {"defined", [](const Value& value, Arguments&) { return Value(!value.is<Undefined>()); }},
      {"divisibleby", divisible_test},
      {"eq", operator_test<Operator::kEqual>},
      {"equalto", operator_test<Operator::kEqual>},
      {"escaped", [](const Value& value, Arguments&) { return Value(value.is_markup()); }},
      {"even", parity_test<0>},
      {"false", truth_test<false>},
      {"filter", routine_test<filters>},
      {"float", type_test<double>},
      {"ge", operator_test<Operator::kGreaterEqual>},
      {"greaterthan", operator_test<Operator::kGreater>},
      {"gt", operator_test<Operator::kGreater>},
      {"in", operator_test<Operator::kIn>},
      {"integer", type_test<int64_t>},
      {"iterable", [](const Value& value, Arguments&) { return Value(is_iterable(value)); }},
      {"le", operator_test<Operator::kLessEqual>},
      {"lessthan", operator_test<Operator::kLess>},
      {"lower", case_test<Case::kLower>},
      {"lt", operator_test<Operator::kLess>},
      {"mapping", [](const Value& value, Arguments&) { return Value(value.dict() != nullptr); }},
      {"ne", operator_test<Operator::kNotEqual>},
      {"none", type_test<None>},
      {"number", [](const Value& value, Arguments&) { return Value(value.is_number()); }},
      {"odd", parity_test<1>},
      {"sameas", sameas_test},
      {"sequence", sequence_test},
      {"string", [](const Value& value, Arguments&) { return Value(value.string() != nullptr); }},
      {"test", routine_test<tests>},
      {"true", truth_test<true>},
      {"undefined", type_test<Undefined>},
      {"upper", case_test<Case::kUpper>},
  };
  return kTests;
}

}  // namespace ferrule::jinja
