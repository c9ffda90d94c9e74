#include "jinja/value.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/refuse.hpp"
#include "jinja/operators.hpp"

namespace ferrule::jinja {
namespace {

/// Printing, comparing and freeing a value all recurse.
int depth_around(int inner) {
  constexpr int kDeepestValue = 128;
  if (inner >= kDeepestValue) refuse("values nest deeper than the limit of {}", kDeepestValue);
  return inner + 1;
}

class Function : public Object {
 public:
  Function(Builtin function, Value self)
      : Object(depth_around(self.depth())),
        function_(std::move(function)),
        self_(std::move(self)) {}

  std::string_view type() const override { return "function"; }
  bool callable() const override { return true; }
  Value call(Arguments& arguments) override { return function_(self_, arguments); }

 private:
  Builtin function_;
  Value self_;
};

}  // namespace

Value::Value(Text text, bool markup) {
  const size_t characters = count_characters(text.view());
  data_ = std::shared_ptr<const String>(make<String>(String{std::move(text), characters, markup}));
}

Value::Value(Values items, ListKind kind) {
  int inner = 0;
  for (const Value& item : items) inner = std::max(inner, item.depth());
  data_ =
      std::shared_ptr<const List>(make<List>(List{std::move(items), kind, depth_around(inner)}));
}

Value::Value(Entries entries) {
  int inner = 0;
  for (const auto& [key, value] : entries) inner = std::max({inner, key.depth(), value.depth()});
  data_ = std::shared_ptr<const Dict>(make<Dict>(Dict{std::move(entries), depth_around(inner)}));
}

Value Value::from_json(const Json& json, Origin origin) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return Text(json.get_ref<const std::string&>(), origin);
  if (json.is_array()) {
    Values items;
    for (const Json& item : json) items.push_back(from_json(item, origin));
    return items;
  }
  if (!json.is_object()) return None{};
  Entries entries;
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    entries.emplace_back(Text(key, origin), from_json(value, origin));
  }
  return entries;
}

Value Value::undefined(const Value& name, bool forbidden) {
  const auto* string = std::get_if<std::shared_ptr<const String>>(&name.data_);
  return Undefined{string ? *string : nullptr, forbidden};
}

int64_t Value::integer() const {
  if (!is_integer()) refuse_as("an integer");
  return is<bool>() ? static_cast<int64_t>(std::get<bool>(data_)) : std::get<int64_t>(data_);
}

double Value::number() const {
  if (!is_number()) refuse_as("a number");
  return is<double>() ? std::get<double>(data_) : static_cast<double>(integer());
}

const Text& Value::text() const {
  if (string() == nullptr) refuse_as("a string");
  return string()->text;
}

void Value::require_defined() const {
  const auto* undefined = std::get_if<Undefined>(&data_);
  if (undefined == nullptr) return;
  if (!undefined->name) refuse("an undefined value is used");
  refuse("{} {}", in_quotes(undefined->name->text.view()),
         undefined->forbidden ? "would change a list or a dict, which a template may not do"
                              : "is undefined");
}

void Value::refuse_as(std::string_view expected) const {
  require_defined();
  refuse("expected {}, not a value of type {}", expected, type());
}

bool Value::truthy() const {
  if (is_number()) return number() != 0;
  if (string()) return !text().empty();
  if (list()) return list()->kind == ListKind::kIterator || !list()->items.empty();
  if (dict()) return !dict()->entries.empty();
  return object() != nullptr;
}

std::string_view Value::type() const {
  constexpr std::string_view kLists[] = {"list",      "tuple",       "tuple",      "range",
                                         "dict_keys", "dict_values", "dict_items", "generator"};
  constexpr std::string_view kOthers[] = {"Undefined", "NoneType", "bool", "int",
                                          "float",     "str",      "list", "dict"};
  if (object()) return object()->type();
  return list() ? kLists[static_cast<int>(list()->kind)] : kOthers[data_.index()];
}

int Value::depth() const {
  if (list()) return list()->depth;
  if (dict()) return dict()->depth;
  return object() ? object()->depth() : 0;
}

const Value* find_entry(const Entries& entries, const Value& key) {
  for (const auto& [candidate, value] : entries) {
    if (equal(candidate, key)) return &value;
  }
  return nullptr;
}

void set_entry(Entries& entries, const Value& key, Value value) {
  if (!is_hashable(key)) key.refuse_as("a key");
  const auto found =
      std::ranges::find_if(entries, [&](const auto& entry) { return equal(entry.first, key); });
  if (found == entries.end()) {
    entries.emplace_back(key, std::move(value));
  } else {
    found->second = std::move(value);
  }
}

bool is_hashable(const Value& value) {
  Budget::spend();
  const List* list = value.list();
  if (list == nullptr) return value.dict() == nullptr;
  return list->is_tuple() && std::ranges::all_of(list->items, is_hashable);
}

Value pair_of(Value first, Value second) {
  return {Values{std::move(first), std::move(second)}, ListKind::kTuple};
}

std::optional<Value> Object::attribute(const Value& /*self*/, const Value& /*name*/) { return {}; }

Value Object::call(Arguments& /*arguments*/) { refuse("a {} cannot be called", type()); }

Value make_function(Builtin function, const Value& self) {
  return make<Function>(std::move(function), self);
}

std::optional<Value> Arguments::take_optional(std::string_view name) {
  return next_ < positional.size() ? positional[next_++] : take_keyword(name);
}

std::optional<Value> Arguments::take_keyword(std::string_view name) {
  Budget::spend(named.size() * (1 + name.size() / 32));
  const auto found = std::ranges::find_if(
      named, [&](const auto& entry) { return entry.first.text().view() == name; });
  if (found == named.end()) return {};
  Value value = std::move(found->second);
  named.erase(found);
  return value;
}

Value Arguments::take(std::string_view name) {
  std::optional<Value> value = take_optional(name);
  if (!value) refuse("the argument {} is missing", in_quotes(name));
  return *std::move(value);
}

Value Arguments::take(std::string_view name, Value otherwise) {
  return take_optional(name).value_or(std::move(otherwise));
}

Values Arguments::take_positional() {
  const size_t first = std::exchange(next_, positional.size());
  return {positional.begin() + first, positional.end()};
}

void Arguments::finish() const {
  if (next_ < positional.size()) refuse("a call has too many arguments");
  if (!named.empty())
    refuse("the argument {} is unexpected", in_quotes(named[0].first.text().view()));
}

}  // namespace ferrule::jinja
