#include "jinja/access.hpp"

#include <algorithm>

#include "base/refuse.hpp"
#include "jinja/builtins.hpp"

namespace ferrule::jinja {
namespace {

bool has_indices(const Value& value) {
  return value.string() != nullptr || (value.list() != nullptr && value.list()->has_indices());
}

/// The indices that a slice takes.
struct Stride {
  int64_t first;
  int64_t step;
  int64_t count;
};

Stride stride_of(int64_t size, const Value& start, const Value& stop, const Value& step) {
  const int64_t by = step.is<None>() ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  if (by == 0) refuse("the step of a slice cannot be zero");
  const int64_t lowest = by > 0 ? 0 : -1;
  const int64_t highest = lowest + size;
  const auto bound = [&](const Value& given, int64_t otherwise) {
    if (given.is<None>()) return otherwise;
    return std::clamp(given.integer() + (given.integer() < 0 ? size : 0), lowest, highest);
  };
  const int64_t first = bound(start, by > 0 ? lowest : highest);
  const int64_t distance = bound(stop, by > 0 ? highest : lowest) - first;
  return {first, by, std::max<int64_t>(0, (distance + by + (by > 0 ? -1 : 1)) / by)};
}

Value characters_at(const String& string, const Stride& stride) {
  const Text& text = string.text;
  const bool is_ascii = string.characters == text.size();
  Vector<size_t> offsets;
  if (!is_ascii) {
    for_each_character(text.view(), [&](int32_t, size_t at, size_t) { offsets.push_back(at); });
    offsets.push_back(text.size());
  }
  Text result;
  const int64_t run = stride.step == 1 ? stride.count : 1;
  for (int64_t taken = 0; taken < stride.count; taken += run) {
    Budget::spend();
    const size_t index = stride.first + taken * stride.step;
    const size_t begin = is_ascii ? index : offsets[index];
    result.append(text, begin, is_ascii ? run : offsets[index + run] - begin);
  }
  return {std::move(result), string.markup};
}

std::optional<Value> find_item(const Value& value, const Value& key) {
  if (value.dict()) {
    const Value* found = find_entry(value.dict()->entries, key);
    return found ? std::optional(*found) : std::nullopt;
  }
  if (!key.is_integer() || !has_indices(value)) return {};
  const auto size = static_cast<int64_t>(length(value));
  const int64_t index = key.integer() + (key.integer() < 0 ? size : 0);
  if (index < 0 || index >= size) return {};
  return value.list() ? value.list()->items[index] : characters_at(*value.string(), {index, 1, 1});
}

}  // namespace

std::optional<Value> find_attribute(const Value& value, const Value& name) {
  value.require_defined();
  return value.object() ? value.object()->attribute(value, name) : find_method(value, name);
}

Value get_attribute(const Value& value, const Value& name) {
  std::optional<Value> found = find_attribute(value, name);
  if (!found) found = find_item(value, name);
  return found ? *std::move(found) : Value::undefined(name);
}

Value get_item(const Value& value, const Value& key) {
  value.require_defined();
  std::optional<Value> found = find_item(value, key);
  if (!found && key.string()) found = find_attribute(value, key);
  return found ? *std::move(found) : Value::undefined(key);
}

Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step) {
  if (!has_indices(value)) value.refuse_as("a string or a list to slice");
  const Stride stride = stride_of(static_cast<int64_t>(length(value)), start, stop, step);
  if (value.string()) return characters_at(*value.string(), stride);
  const List& list = *value.list();
  Values items;
  items.reserve(stride.count);
  for (int64_t taken = 0; taken < stride.count; ++taken) {
    items.push_back(list.items[stride.first + taken * stride.step]);
  }
  return {std::move(items), list.is_tuple() ? ListKind::kTuple : list.kind};
}

Value call(const Value& function, Arguments& arguments) {
  if (function.object() == nullptr) function.refuse_as("a function");
  Value result = function.object()->call(arguments);
  arguments.finish();
  return result;
}

size_t length(const Value& value) {
  if (value.string()) return value.string()->characters;
  if (value.dict()) return value.dict()->entries.size();
  if (value.list() && value.list()->kind != ListKind::kIterator) return value.list()->items.size();
  if (!value.is<Undefined>()) value.refuse_as("something with a length");
  return 0;
}

bool is_iterable(const Value& value) {
  return value.string() || value.list() || value.dict() || value.is<Undefined>();
}

Value dict_view(const Value& dict, ListKind kind) {
  if (dict.dict() == nullptr) dict.refuse_as("a dict");
  Values items;
  for (const auto& [key, value] : dict.dict()->entries) {
    if (kind == ListKind::kKeys || kind == ListKind::kValues) {
      items.push_back(kind == ListKind::kKeys ? key : value);
    } else {
      items.push_back(pair_of(key, value));
    }
  }
  return {std::move(items), kind};
}

Cursor::Cursor(Value source) : source_(std::move(source)) {
  if (!is_iterable(source_)) source_.refuse_as("something to loop over");
}

std::optional<Value> Cursor::next() {
  Budget::spend();
  if (const List* list = source_.list()) {
    size_t& position = list->kind == ListKind::kIterator ? list->used : position_;
    if (position < list->items.size()) return list->items[position++];
  } else if (const Dict* dict = source_.dict()) {
    if (position_ < dict->entries.size()) return dict->entries[position_++].first;
  } else if (source_.string() && position_ < source_.text().size()) {
    const size_t size = first_character(source_.text().view().substr(position_)).size;
    return source_.text().part(std::exchange(position_, position_ + size), size);
  }
  return {};
}

Values items_of(const Value& value) {
  Values items;
  Cursor cursor(value);
  while (std::optional<Value> item = cursor.next()) items.push_back(*std::move(item));
  return items;
}

}  // namespace ferrule::jinja
