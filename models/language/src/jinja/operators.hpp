#pragma once

#include "jinja/value.hpp"

namespace ferrule::jinja {

enum class Operator {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
  kConcatenate,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kIn,
  kNotIn,
};

/// In the order of the enumerators.
inline constexpr std::string_view kOperatorSpellings[] = {
    "+", "-", "*", "/", "//", "%", "**", "~", "==", "!=", "<", "<=", ">", ">=", "in", "not in"};

Value operate(Operator op, const Value& left, const Value& right);
Value negate(const Value& value);
bool equal(const Value& left, const Value& right);
bool less(const Value& left, const Value& right);
/// Equal keys keep their order.
void sort_by_key(Entries& entries, bool reverse = false);

}  // namespace ferrule::jinja
