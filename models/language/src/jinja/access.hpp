#pragma once

#include "jinja/value.hpp"

// Reaching into values.
namespace ferrule::jinja {

/// `value.name`: Python's attribute if there is one, and otherwise the item.
Value get_attribute(const Value& value, const Value& name);
/// `value[key]`: the other way round.
Value get_item(const Value& value, const Value& key);
/// Each bound is an integer or none.
Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step);
/// Python's attribute alone, which for strings, lists and dicts is a method.
std::optional<Value> find_attribute(const Value& value, const Value& name);
Value call(const Value& function, Arguments& arguments);

size_t length(const Value& value);
bool is_iterable(const Value& value);
/// A dict's keys, values or items.
Value dict_view(const Value& dict, ListKind kind);

/// Goes through the items of a list, the keys of a dict or the characters of a string.
class Cursor {
 public:
  explicit Cursor(Value source);
  std::optional<Value> next();

 private:
  Value source_;
  size_t position_ = 0;
};

Values items_of(const Value& value);

}  // namespace ferrule::jinja
