#include "jinja/operators.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <list>

#include "base/refuse.hpp"
#include "jinja/access.hpp"
#include "jinja/printing.hpp"
#include "jinja/strings.hpp"

namespace ferrule::jinja {
namespace {

[[noreturn]] void refuse_operands(Operator op, const Value& left, const Value& right) {
  left.require_defined();
  right.require_defined();
  refuse("{} does not apply to values of type {} and {}", kOperatorSpellings[static_cast<int>(op)],
         left.type(), right.type());
}

void check_overflow(bool overflows) {
  if (overflows) refuse("integers of more than 64 bits are not supported");
}

int64_t integer_power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) check_overflow(__builtin_mul_overflow(result, base, &result));
    if (exponent > 1) check_overflow(__builtin_mul_overflow(base, base, &base));
  }
  return result;
}

int64_t integer_arithmetic(Operator op, int64_t left, int64_t right) {
  int64_t result = 0;
  switch (op) {
    case Operator::kAdd:
      check_overflow(__builtin_add_overflow(left, right, &result));
      return result;
    case Operator::kSubtract:
      check_overflow(__builtin_sub_overflow(left, right, &result));
      return result;
    case Operator::kMultiply:
      check_overflow(__builtin_mul_overflow(left, right, &result));
      return result;
    case Operator::kPower:
      return integer_power(left, right);
    default:
      check_overflow(left == INT64_MIN && right == -1);
      // Python rounds the quotient down, and C++ towards zero.
      const bool rounded_up = left % right != 0 && (left < 0) != (right < 0);
      if (op == Operator::kModulo) return left % right + (rounded_up ? right : 0);
      return left / right - (rounded_up ? 1 : 0);
  }
}

double real_arithmetic(Operator op, double left, double right) {
  switch (op) {
    case Operator::kAdd:
      return left + right;
    case Operator::kSubtract:
      return left - right;
    case Operator::kMultiply:
      return left * right;
    case Operator::kDivide:
      return left / right;
    case Operator::kPower: {
      const double power = std::pow(left, right);
      if (!std::isfinite(power)) refuse("{} ** {} is no finite real number", left, right);
      return power;
    }
    default:
      double rest = std::fmod(left, right);
      if (rest != 0 && (rest < 0) != (right < 0)) rest += right;
      if (op == Operator::kModulo) return std::copysign(rest, right);
      return std::copysign(std::round((left - rest) / right), left / right);
  }
}

Value arithmetic(Operator op, const Value& left, const Value& right) {
  if (op >= Operator::kDivide && op <= Operator::kModulo && right.number() == 0) {
    refuse("division by zero");
  }
  if (left.is_integer() && right.is_integer() && op != Operator::kDivide &&
      (op != Operator::kPower || right.integer() >= 0)) {
    return integer_arithmetic(op, left.integer(), right.integer());
  }
  return real_arithmetic(op, left.number(), right.number());
}

bool is_list_or_tuple(const Value& value) {
  return value.list() != nullptr && value.list()->kind < ListKind::kRange;
}

ListKind plain_kind(const List& list) { return list.is_tuple() ? ListKind::kTuple : list.kind; }

bool are_alike(const Value& left, const Value& right) {
  return is_list_or_tuple(left) && is_list_or_tuple(right) &&
         left.list()->is_tuple() == right.list()->is_tuple();
}

Value add(const Value& left, const Value& right) {
  if (left.string() && right.string()) {
    const bool markup = left.is_markup() || right.is_markup();
    Text sum;
    for (const Value* part : {&left, &right}) {
      if (markup && !part->is_markup()) {
        sum.append(escape_html(part->text()));
      } else {
        sum.append(part->text());
      }
    }
    return {std::move(sum), markup};
  }
  if (!are_alike(left, right)) refuse_operands(Operator::kAdd, left, right);
  Values items = left.list()->items;
  items.insert(items.end(), right.list()->items.begin(), right.list()->items.end());
  return {std::move(items), plain_kind(*left.list())};
}

Value repeat(const Value& value, const Value& times) {
  if (!times.is_integer() || !(value.string() || is_list_or_tuple(value))) {
    refuse_operands(Operator::kMultiply, value, times);
  }
  if (value.string()) return {Text().repeat(value.text(), times.integer()), value.is_markup()};
  const Values& once = value.list()->items;
  Values items;
  for (int64_t count = 0; count < times.integer() && !once.empty(); ++count) {
    items.insert(items.end(), once.begin(), once.end());
  }
  return {std::move(items), plain_kind(*value.list())};
}

std::partial_ordering order(Operator op, const Value& left, const Value& right) {
  if (left.is_integer() && right.is_integer()) return left.integer() <=> right.integer();
  if (left.is_number() && right.is_number()) return left.number() <=> right.number();
  if (left.string() && right.string()) {
    Budget::scan(std::min(left.text().size(), right.text().size()));
    return left.text().view() <=> right.text().view();
  }
  if (!are_alike(left, right)) refuse_operands(op, left, right);
  const Values& first = left.list()->items;
  const Values& second = right.list()->items;
  const auto [one, other] = std::ranges::mismatch(first, second, equal);
  if (one == first.end() || other == second.end()) return first.size() <=> second.size();
  return order(op, *one, *other);
}

bool contains(const Value& whole, const Value& part) {
  if (whole.string()) return find_bytes(whole.text().view(), part.text().view()) != Text::kEnd;
  if (whole.dict()) {
    if (!is_hashable(part)) part.refuse_as("a key");
    return find_entry(whole.dict()->entries, part) != nullptr;
  }
  Cursor cursor(whole);
  while (const std::optional<Value> item = cursor.next()) {
    if (equal(*item, part)) return true;
  }
  return false;
}

bool equal_lists(const Value& left, const Value& right) {
  const List& first = *left.list();
  const List& second = *right.list();
  if (plain_kind(first) != plain_kind(second) || first.items.size() != second.items.size()) {
    return false;
  }
  if (first.has_indices()) return std::ranges::equal(first.items, second.items, equal);
  if (first.kind == ListKind::kValues || first.kind == ListKind::kIterator)
    return &first == &second;
  // Keys and items compare as sets do.
  return std::ranges::all_of(first.items, [&](const Value& item) { return contains(right, item); });
}

}  // namespace

bool equal(const Value& left, const Value& right) {
  Budget::spend();
  if (left.string() && right.string()) {
    return left.text().size() == right.text().size() &&
           std::is_eq(order(Operator::kEqual, left, right));
  }
  if (left.is_number() && right.is_number())
    return std::is_eq(order(Operator::kEqual, left, right));
  if (left.list() && right.list()) return equal_lists(left, right);
  if (left.dict() && right.dict()) {
    const Entries& others = right.dict()->entries;
    return left.dict()->entries.size() == others.size() &&
           std::ranges::all_of(left.dict()->entries, [&](const auto& entry) {
             const Value* other = find_entry(others, entry.first);
             return other != nullptr && equal(entry.second, *other);
           });
  }
  if (left.object()) return left.object() == right.object();
  return (left.is<None>() && right.is<None>()) || (left.is<Undefined>() && right.is<Undefined>());
}

bool less(const Value& left, const Value& right) {
  Budget::spend();
  return std::is_lt(order(Operator::kLess, left, right));
}

void sort_by_key(Entries& entries, bool reverse) {
  // A list's sort is stable. With GCC 12's library, Clang warns about std::stable_sort.
  std::list<Entries::value_type, Entries::allocator_type> list(entries.begin(), entries.end());
  list.sort([&](const auto& one, const auto& other) {
    return reverse ? less(other.first, one.first) : less(one.first, other.first);
  });
  entries.assign(list.begin(), list.end());
}

Value negate(const Value& value) {
  if (value.is_integer()) return integer_arithmetic(Operator::kSubtract, 0, value.integer());
  return -value.number();
}

Value operate(Operator op, const Value& left, const Value& right) {
  if (op <= Operator::kPower && left.is_number() && right.is_number()) {
    return arithmetic(op, left, right);
  }
  switch (op) {
    case Operator::kAdd:
      return add(left, right);
    case Operator::kMultiply:
      return left.is_integer() ? repeat(right, left) : repeat(left, right);
    case Operator::kModulo:
      if (!left.string()) refuse_operands(op, left, right);
      return format_with_percent(left, right);
    case Operator::kConcatenate: {
      Text text = to_text(left);
      print(text, right);
      return text;
    }
    case Operator::kEqual:
      return equal(left, right);
    case Operator::kNotEqual:
      return !equal(left, right);
    case Operator::kLess:
      return std::is_lt(order(op, left, right));
    case Operator::kLessEqual:
      return std::is_lteq(order(op, left, right));
    case Operator::kGreater:
      return std::is_gt(order(op, left, right));
    case Operator::kGreaterEqual:
      return std::is_gteq(order(op, left, right));
    case Operator::kIn:
      return contains(right, left);
    case Operator::kNotIn:
      return !contains(right, left);
    default:
      refuse_operands(op, left, right);
  }
}

}  // namespace ferrule::jinja
