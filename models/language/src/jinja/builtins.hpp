#pragma once

#include <ctime>
#include <map>

#include "jinja/value.hpp"

// What a template may call.
namespace ferrule::jinja {

/// A filter, a test or a method.
using Routine = Value (*)(const Value& self, Arguments& arguments);
/// A null routine is one that Jinja or Python has, and that is not implemented.
using Routines = std::map<std::string_view, Routine>;

const Routines& filters();
/// Those of filters() that work on a list's items.
const Routines& list_filters();
const Routines& tests();
/// A name that is unknown or not implemented is an InputError.
Value apply_filter(std::string_view name, const Value& value, Arguments arguments);
bool apply_test(std::string_view name, const Value& value, Arguments arguments);

/// Of a string, a list or a dict, and bound to it.
std::optional<Value> find_method(const Value& value, const Value& name);
/// Python's int() of a number.
int64_t truncate_number(const Value& number);

/// The one thing that a template may change.
class Namespace : public Object {
 public:
  std::string_view type() const override { return "namespace"; }
  std::optional<Value> attribute(const Value& self, const Value& name) override;
  void set(const Value& name, Value value);
  void clear() { entries_.clear(); }

 private:
  Entries entries_;
};

/// The functions that every template sees, for one run.
class Globals {
 public:
  explicit Globals(const std::tm& now) : now_(now) {}
  ~Globals();
  Globals(const Globals&) = delete;
  Globals& operator=(const Globals&) = delete;

  std::optional<Value> find(std::string_view name);

 private:
  std::tm now_;
  /// They may hold each other in a ring or a long chain, so they are all emptied at the end.
  Vector<std::shared_ptr<Namespace>> namespaces_;
};

}  // namespace ferrule::jinja
