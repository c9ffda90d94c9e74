#pragma once

#include <concepts>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <utility>
#include <variant>

#include "jinja/text.hpp"

// Python's values, as the immutable sandbox shows them to a template.
namespace ferrule::jinja {

class Arguments;
class Object;
class Value;
struct Dict;
struct List;

struct String {
  Text text;
  size_t characters;
  /// From `safe` or `escape`. What is added to it gets HTML's escapes.
  bool markup;
};

/// Prints as nothing, and is false and empty. Any other use is an error.
struct Undefined {
  /// What was asked for, if it has a name.
  std::shared_ptr<const String> name;
  /// It is a method that would change a list or a dict.
  bool forbidden = false;
};

struct None {};

/// What Python has several types for.
enum class ListKind { kList, kTuple, kGroup, kRange, kKeys, kValues, kItems, kIterator };

using Values = Vector<Value>;
using Entries = Vector<std::pair<Value, Value>>;

/// A cheap handle. Only objects ever change.
class Value {
 public:
  Value() = default;
  Value(Undefined undefined) : data_(std::move(undefined)) {}
  Value(None none) : data_(none) {}
  template <std::same_as<bool> Bool>
  Value(Bool truth) : data_(truth) {}
  Value(int64_t integer) : data_(integer) {}
  Value(int integer) : data_(int64_t{integer}) {}
  Value(size_t count) : data_(static_cast<int64_t>(count)) {}
  Value(double real) : data_(real) {}
  Value(Text text, bool markup = false);
  Value(Values items, ListKind kind = ListKind::kList);
  /// The keys must differ.
  Value(Entries entries);
  template <std::derived_from<Object> T>
  Value(std::shared_ptr<T> object) : data_(std::shared_ptr<Object>(std::move(object))) {}

  static Value from_json(const nlohmann::ordered_json& json, Origin origin);
  static Value undefined(const Value& name, bool forbidden = false);

  template <class T>
  bool is() const {
    return std::holds_alternative<T>(data_);
  }
  /// Booleans count as integers, and both as numbers.
  bool is_integer() const { return is<bool>() || is<int64_t>(); }
  bool is_number() const { return is_integer() || is<double>(); }
  bool is_markup() const { return string() != nullptr && string()->markup; }

  // Null if it is something else.
  const String* string() const { return pointer<const String>(); }
  const List* list() const { return pointer<const List>(); }
  const Dict* dict() const { return pointer<const Dict>(); }
  Object* object() const { return pointer<Object>(); }

  // An InputError if it is something else.
  int64_t integer() const;
  double number() const;
  const Text& text() const;
  /// Null for none.
  const Text* text_or_none() const { return is<None>() ? nullptr : &text(); }
  void require_defined() const;
  [[noreturn]] void refuse_as(std::string_view expected) const;

  bool truthy() const;
  /// Python's name for its type.
  std::string_view type() const;
  /// How many containers lie within each other.
  int depth() const;

 private:
  template <class T>
  T* pointer() const {
    const auto* found = std::get_if<std::shared_ptr<T>>(&data_);
    return found ? found->get() : nullptr;
  }

  std::variant<Undefined, None, bool, int64_t, double, std::shared_ptr<const String>,
               std::shared_ptr<const List>, std::shared_ptr<const Dict>, std::shared_ptr<Object>>
      data_;
};

struct List {
  Values items;
  ListKind kind;
  int depth;
  /// An iterator gives each item once.
  mutable size_t used = 0;

  bool is_tuple() const { return kind == ListKind::kTuple || kind == ListKind::kGroup; }
  bool has_indices() const { return kind <= ListKind::kRange; }
};

struct Dict {
  Entries entries;
  int depth;
};

/// Null if there is no such key.
const Value* find_entry(const Entries& entries, const Value& key);
void set_entry(Entries& entries, const Value& key, Value value);
/// Lists and dicts cannot be keys.
bool is_hashable(const Value& value);
Value pair_of(Value first, Value second);

/// A function, a macro, a loop or a namespace.
class Object {
 public:
  explicit Object(int depth = 0) : depth_(depth) {}
  virtual ~Object() = default;

  virtual std::string_view type() const = 0;
  /// Nothing if it has none of that name. `self` holds this object.
  virtual std::optional<Value> attribute(const Value& self, const Value& name);
  virtual bool callable() const { return false; }
  virtual Value call(Arguments& arguments);
  int depth() const { return depth_; }

 private:
  int depth_;
};

/// Gets its `self` as a method does.
using Builtin = std::function<Value(const Value& self, Arguments& arguments)>;
Value make_function(Builtin function, const Value& self = {});

/// Those of one call. A function takes its parameters in order, each by position or by name.
class Arguments {
 public:
  Values positional;
  Entries named;

  std::optional<Value> take_optional(std::string_view name);
  std::optional<Value> take_keyword(std::string_view name);
  Value take(std::string_view name);
  Value take(std::string_view name, Value otherwise);
  Values take_positional();
  Entries take_named() { return std::exchange(named, {}); }
  /// Refuses what was not taken.
  void finish() const;

 private:
  size_t next_ = 0;
};

}  // namespace ferrule::jinja
