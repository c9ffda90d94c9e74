// Options structs become keyword arguments, with the defaults of C++, and results become records.
#pragma once

#include <tuple>

#include "binding/interpreter.hpp"

namespace ferrule::python {

using nb::literals::operator""_a;

/// The context of the innermost `with` on this thread, or else the process's.
Context default_context();
inline Context chosen(const std::optional<Context>& context) {
  return context ? *context : default_context();
}

/// Adds the keyword `context` to a struct of options.
template <class... Options>
struct InContext : Options... {
  std::optional<Context> context;
};

template <class T>
inline constexpr bool kMayBeNone = std::same_as<T, Tensor>;
template <class T>
inline constexpr bool kMayBeNone<std::optional<T>> = true;
template <class T>
inline constexpr bool kMayBeNone<std::function<T>> = true;

/// A field under its name in Python, where it has the type `Given`.
template <class Owner, class Field, class Given = Field>
struct Key {
  using Passed = Given;
  using Stored = Field;

  auto argument(const Owner& defaults) const {
    if constexpr (kMayBeNone<Given>) {
      return nb::arg(name) = nb::none();
    } else {
      return nb::arg(name) = nb::cast(defaults.*member);
    }
  }
  void store(Owner& options, const Given& value) const {
    if constexpr (std::same_as<Given, Field>) {
      options.*member = value;
    } else if (value) {
      options.*member = *value;
    }
  }

  const char* name;
  Field Owner::* member;
};

template <class Owner, class Field>
Key<Owner, Field> key(const char* name, Field Owner::* member) {
  return {name, member};
}
/// For a path that is empty if it is not given.
template <class Owner>
Key<Owner, std::string, std::optional<Path>> path_key(const char* name,
                                                      std::string Owner::* member) {
  return {name, member};
}

/// Calls a function whose last parameter is a struct, with that struct's fields as parameters.
template <class Function, class Leading, class... Keys>
struct Spread;
template <class Result, class... Parameters, size_t... Leading, class... Keys>
struct Spread<Result (*)(Parameters...), std::index_sequence<Leading...>, Keys...> {
  template <size_t Index>
  using At = std::tuple_element_t<Index, std::tuple<Parameters...>>;
  using Options = std::remove_cvref_t<At<sizeof...(Leading)>>;

  Result operator()(At<Leading>... leading, const typename Keys::Passed&... values) const {
    Options options{};
    std::apply([&](const Keys&... each) { (each.store(options, values), ...); }, keys);
    return function(std::forward<At<Leading>>(leading)..., options);
  }

  Result (*function)(Parameters...);
  std::tuple<Keys...> keys;
};

/// Defines a function or a method that runs without the GIL.
template <class Guard = Stoppable, class Scope, class Function, class... Arguments>
void define(Scope& scope, const char* name, Function function, const char* doc,
            const Arguments&... arguments) {
  scope.def(name, function, arguments..., nb::call_guard<Guard>(), doc);
}

/// The same, where the keys stand for the function's last parameter.
template <class Guard = Stoppable, class Scope, class Result, class... Parameters,
          class... Arguments, class... Keys>
void define_with(Scope& scope, const char* name, Result (*function)(Parameters...), const char* doc,
                 const std::tuple<Arguments...>& arguments, const Keys&... keys) {
  using Call =
      Spread<decltype(function), std::make_index_sequence<sizeof...(Parameters) - 1>, Keys...>;
  const typename Call::Options defaults{};
  const auto define_all = [&](const Arguments&... each) {
    define<Guard>(scope, name, Call{function, {keys...}}, doc, each..., nb::kw_only(),
                  keys.argument(defaults)...);
  };
  std::apply(define_all, arguments);
}

/// Gives a class a repr that shows these attributes.
void show_fields(nb::handle type, const std::vector<const char*>& names);

/// A plain result, whose fields can be read, shown and pickled.
template <class T, class... Keys>
nb::class_<T> record(nb::handle scope, const char* name, const char* doc, const Keys&... keys) {
  nb::class_<T> type(scope, name, doc);
  (type.def_ro(keys.name, keys.member, nb::rv_policy::copy), ...);
  show_fields(type, {keys.name...});
  type.def("__getstate__",
           [=](const T& self) -> nb::tuple { return nb::make_tuple(self.*keys.member...); });
  type.def("__setstate__", [=](T* self, const nb::tuple& state) {
    T value{};
    size_t index = 0;
    ((value.*keys.member = nb::cast<typename Keys::Stored>(state[index++])), ...);
    new (self) T(std::move(value));
  });
  return type;
}

}  // namespace ferrule::python
