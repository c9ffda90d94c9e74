#include <algorithm>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "jinja/access.hpp"
#include "jinja/builtins.hpp"
#include "jinja/operators.hpp"
#include "jinja/printing.hpp"
#include "jinja/strings.hpp"

namespace ferrule::jinja {
namespace {

/// Reads an `attribute` argument such as "function.name" or "0" of each item.
class Getter {
 public:
  explicit Getter(const Value& attribute, bool ignores_case = false, Value otherwise = None{})
      : ignores_case_(ignores_case), otherwise_(std::move(otherwise)) {
    if (!attribute.string()) {
      if (!attribute.is<None>()) path_.push_back(attribute);
      return;
    }
    const Text dot(".");
    for (Text& part : split(attribute.text(), &dot, -1, Side::kLeft)) {
      const std::optional<uint32_t> index = parse_number<uint32_t>(part.view());
      path_.push_back(index ? Value(int64_t{*index}) : Value(std::move(part)));
    }
  }

  Value operator()(Value item) const {
    for (const Value& key : path_) {
      Budget::spend();
      item = get_item(item, key);
      if (item.is<Undefined>() && !otherwise_.is<None>()) item = otherwise_;
    }
    return ignores_case_ && item.string() ? change_case(item.text(), Case::kLower) : item;
  }

 private:
  Values path_;
  bool ignores_case_;
  Value otherwise_;
};

bool take_ignores_case(Arguments& arguments) {
  return !arguments.take("case_sensitive", false).truthy();
}

/// Jinja makes these lazily. They are true even when empty, have no length and run once.
Value generator_of(Values items) { return {std::move(items), ListKind::kIterator}; }

/// Each key with its item. Equal keys keep their order.
template <class Key>
Entries sorted_by(const Value& value, const Key& key, bool reverse) {
  Entries keyed;
  for (const Value& item : items_of(value)) keyed.emplace_back(key(item), item);
  sort_by_key(keyed, reverse);
  return keyed;
}

Value without_keys(const Entries& keyed) {
  Values items;
  for (const auto& entry : keyed) items.push_back(entry.second);
  return items;
}

Value sort_filter(const Value& value, Arguments& arguments) {
  const bool reverse = arguments.take("reverse", false).truthy();
  const bool ignores_case = take_ignores_case(arguments);
  const Value attribute = arguments.take("attribute", None{});
  Vector<Getter> getters;
  if (attribute.string()) {
    const Text comma(",");
    for (const Text& name : split(attribute.text(), &comma, -1, Side::kLeft)) {
      getters.emplace_back(name, ignores_case);
    }
  } else {
    getters.emplace_back(attribute, ignores_case);
  }
  const auto key = [&](const Value& item) {
    Values parts;
    for (const Getter& getter : getters) parts.push_back(getter(item));
    return parts;
  };
  return without_keys(sorted_by(value, key, reverse));
}

Value dictsort_filter(const Value& value, Arguments& arguments) {
  const bool ignores_case = take_ignores_case(arguments);
  const Value by = arguments.take("by", Text("key"));
  const bool by_key = by.text().view() == "key";
  if (!by_key && by.text().view() != "value") refuse("dictsort sorts by key or by value");
  return without_keys(sorted_by(dict_view(value, ListKind::kItems),
                                Getter(by_key ? 0 : 1, ignores_case),
                                arguments.take("reverse", false).truthy()));
}

Value groupby_filter(const Value& value, Arguments& arguments) {
  const Value attribute = arguments.take("attribute");
  const Value otherwise = arguments.take("default", None{});
  const Entries keyed =
      sorted_by(value, Getter(attribute, take_ignores_case(arguments), otherwise), false);
  const Getter name_of(attribute, false, otherwise);
  Values groups;
  for (size_t first = 0, end = 0; first < keyed.size(); first = end) {
    Values members;
    do {
      members.push_back(keyed[end++].second);
    } while (end < keyed.size() && equal(keyed[end].first, keyed[first].first));
    groups.emplace_back(Values{name_of(keyed[first].second), std::move(members)}, ListKind::kGroup);
  }
  return groups;
}

Getter take_key(Arguments& arguments) {
  const bool ignores_case = take_ignores_case(arguments);
  return Getter(arguments.take("attribute", None{}), ignores_case);
}

Value unique_filter(const Value& value, Arguments& arguments) {
  const Getter key_of = take_key(arguments);
  Entries seen;
  for (const Value& item : items_of(value)) {
    const Value key = key_of(item);
    if (find_entry(seen, key) == nullptr) set_entry(seen, key, item);
  }
  return generator_of(without_keys(seen).list()->items);
}

template <bool kLargest>
Value extreme_filter(const Value& value, Arguments& arguments) {
  const Getter key_of = take_key(arguments);
  Value best;
  std::optional<Value> best_key;
  for (const Value& item : items_of(value)) {
    const Value key = key_of(item);
    if (!best_key || (kLargest ? less(*best_key, key) : less(key, *best_key))) {
      best = item;
      best_key = key;
    }
  }
  return best;
}

Value sum_filter(const Value& value, Arguments& arguments) {
  const Getter getter(arguments.take("attribute", None{}));
  Value sum = arguments.take("start", 0);
  if (sum.string()) refuse("sum does not take strings");
  for (const Value& item : items_of(value)) sum = operate(Operator::kAdd, sum, getter(item));
  return sum;
}

Value join_filter(const Value& value, Arguments& arguments) {
  const Text separator = to_text(arguments.take("d", Text()));
  const Getter getter(arguments.take("attribute", None{}));
  const Values items = items_of(value);
  Text text;
  for (const Value& item : items) {
    if (&item != items.data()) text.append(separator);
    print(text, getter(item));
  }
  return text;
}

/// For the filter or the test that is applied to each item.
Arguments take_rest(Arguments& arguments) {
  Arguments rest;
  rest.positional = arguments.take_positional();
  rest.named = arguments.take_named();
  return rest;
}

Value map_filter(const Value& value, Arguments& arguments) {
  Values items = value.truthy() ? items_of(value) : Values();
  if (arguments.positional.empty()) {
    const Value attribute = arguments.take("attribute");
    const Getter getter(attribute, false, arguments.take("default", None{}));
    for (Value& item : items) item = getter(item);
  } else {
    const Value name = arguments.take("filter");
    const Arguments rest = take_rest(arguments);
    // A string's items are strings, so `map('map', 'map', ...)` recurses as far as it is written.
    if (name.text().view() == "map" && rest.positional.size() > 8) refuse("map nests too deeply");
    for (Value& item : items) item = apply_filter(name.text().view(), item, rest);
  }
  return generator_of(std::move(items));
}

template <bool kKeeps, bool kByAttribute>
Value select_filter(const Value& value, Arguments& arguments) {
  const Getter getter(kByAttribute ? arguments.take("attribute") : None{});
  const std::optional<Value> test = arguments.take_optional("test");
  const Arguments rest = take_rest(arguments);
  Values kept;
  for (const Value& item : value.truthy() ? items_of(value) : Values()) {
    const Value subject = getter(item);
    const bool passes = test ? apply_test(test->text().view(), subject, rest) : subject.truthy();
    if (passes == kKeeps) kept.push_back(item);
  }
  return generator_of(std::move(kept));
}

Value batch_filter(const Value& value, Arguments& arguments) {
  const int64_t size = arguments.take("linecount").integer();
  const Value fill = arguments.take("fill_with", None{});
  Values batches;
  Values batch;
  for (const Value& item : items_of(value)) {
    if (std::ssize(batch) == size) batches.emplace_back(std::exchange(batch, {}));
    batch.push_back(item);
  }
  while (!batch.empty() && !fill.is<None>() && std::ssize(batch) < size) batch.push_back(fill);
  if (!batch.empty()) batches.emplace_back(std::move(batch));
  return generator_of(std::move(batches));
}

Value slice_filter(const Value& value, Arguments& arguments) {
  const int64_t count = arguments.take("slices").integer();
  const Value fill = arguments.take("fill_with", None{});
  if (count == 0) refuse("division by zero");
  const Values items = items_of(value);
  Values slices;
  auto next = items.begin();
  for (int64_t index = 0; index < count; ++index) {
    const bool is_longer = index < std::ssize(items) % count;
    Values slice(next, next + std::ssize(items) / count + (is_longer ? 1 : 0));
    next += std::ssize(slice);
    if (!is_longer && !fill.is<None>()) slice.push_back(fill);
    slices.emplace_back(std::move(slice));
  }
  return generator_of(std::move(slices));
}

Value reverse_filter(const Value& value, Arguments& /*arguments*/) {
  if (value.string()) return get_slice(value, None{}, None{}, -1);
  Values items = items_of(value);
  std::ranges::reverse(items);
  return {std::move(items), value.type() == "generator" ? ListKind::kList : ListKind::kIterator};
}

Value first_filter(const Value& value, Arguments& /*arguments*/) {
  return Cursor(value).next().value_or(Value());
}

Value last_filter(const Value& value, Arguments& /*arguments*/) {
  if (length(value) == 0) return {};
  if (value.list()) return value.list()->items.back();
  return value.dict() ? value.dict()->entries.back().first : get_item(value, -1);
}

Value items_filter(const Value& value, Arguments& /*arguments*/) {
  return value.is<Undefined>() ? generator_of({}) : dict_view(value, ListKind::kIterator);
}

Value length_filter(const Value& value, Arguments& /*arguments*/) { return length(value); }

Value list_filter(const Value& value, Arguments& /*arguments*/) { return items_of(value); }

}  // namespace

const Routines& list_filters() {
  static const Routines kFilters{
      {"batch", batch_filter},
      {"count", length_filter},
      {"dictsort", dictsort_filter},
      {"first", first_filter},
      {"groupby", groupby_filter},
      {"items", items_filter},
      {"join", join_filter},
      {"last", last_filter},
      {"length", length_filter},
      {"list", list_filter},
      {"map", map_filter},
      {"max", extreme_filter<true>},
      {"min", extreme_filter<false>},
      {"reject", select_filter<false, false>},
      {"rejectattr", select_filter<false, true>},
      {"reverse", reverse_filter},
      {"select", select_filter<true, false>},
      {"selectattr", select_filter<true, true>},
      {"slice", slice_filter},
      {"sort", sort_filter},
      {"sum", sum_filter},
      {"unique", unique_filter},
  };
  return kFilters;
}

}  // namespace ferrule::jinja
