// How Ferrule's small value types look from Python.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "ferrule/ferrule.hpp"

namespace nb = nanobind;

namespace ferrule::python {

/// A parameter is a tensor with more methods.
struct BoundParameter : Tensor {
  explicit BoundParameter(const Parameter& held) : Tensor(held.value()), parameter(held) {}
  Parameter parameter;
};

/// A caster of a type that has no default value.
template <class T>
struct ValueCaster {
  using Value = T;
  template <class U>
  using Cast = nb::detail::movable_cast_t<U>;
  template <class U>
  static constexpr bool can_cast() {
    return true;
  }
  explicit operator T*() { return &*value; }
  explicit operator T&() { return *value; }
  explicit operator T&&() { return std::move(*value); }

  std::optional<T> value;
};

/// The text of each enumerator, in their order.
template <class Enum>
struct Choices;

template <class Enum>
struct ChoiceCaster : ValueCaster<Enum> {
  bool from_python(nb::handle source, uint32_t /*flags*/,
                   nb::detail::cleanup_list* /*cleanup*/) noexcept {
    std::string_view word;
    if (!nb::try_cast(source, word)) return false;
    const auto* found = std::ranges::find(Choices<Enum>::kWords, word);
    this->value = static_cast<Enum>(found - Choices<Enum>::kWords.begin());
    return found != Choices<Enum>::kWords.end();
  }
  static nb::handle from_cpp(Enum choice, nb::rv_policy /*policy*/,
                             nb::detail::cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_FromString(Choices<Enum>::kWords[static_cast<size_t>(choice)]);
  }
};

std::optional<Shape> shape_from(nb::handle source) noexcept;
nb::handle tuple_of(const Shape& shape) noexcept;
std::optional<Operand> number_from(nb::handle source) noexcept;

}  // namespace ferrule::python

#define FERRULE_CHOICE(Enum, ...)                                                    \
  template <>                                                                        \
  struct ferrule::python::Choices<Enum> {                                            \
    static constexpr std::array kWords{__VA_ARGS__};                                 \
  };                                                                                 \
  template <>                                                                        \
  struct nanobind::detail::type_caster<Enum> : ferrule::python::ChoiceCaster<Enum> { \
    static constexpr auto Name = const_name("typing.Literal[" #__VA_ARGS__ "]");     \
  }

// nanobind finds a caster's members by their names.
// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
namespace nanobind::detail {

/// Where an argument may be None, that is an undefined tensor.
template <>
struct type_caster<ferrule::Tensor> : type_caster_base<ferrule::Tensor> {
  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
    if (source.is_none()) {
      tensor_ = &absent_;
      return (flags & cast_flags::accepts_none) != 0;
    }
    if (!type_caster_base::from_python(source, flags, cleanup)) return false;
    tensor_ = type_caster_base::operator ferrule::Tensor*();
    return true;
  }
  template <class T>
  bool can_cast() const noexcept {
    return true;
  }
  operator ferrule::Tensor*() { return tensor_; }
  operator ferrule::Tensor&() { return *tensor_; }
  operator ferrule::Tensor&&() { return std::move(*tensor_); }

 private:
  ferrule::Tensor* tensor_ = nullptr;
  ferrule::Tensor absent_;
};

template <>
struct type_caster<ferrule::Parameter> : ferrule::python::ValueCaster<ferrule::Parameter> {
  using Bound = ferrule::python::BoundParameter;
  static constexpr auto Name = make_caster<Bound>::Name;

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    Bound* bound = nullptr;
    if (!try_cast(source, bound) || bound == nullptr) return false;
    value = bound->parameter;
    return true;
  }
  static handle from_cpp(const ferrule::Parameter& parameter, rv_policy /*policy*/,
                         cleanup_list* cleanup) noexcept {
    return make_caster<Bound>::from_cpp(Bound(parameter), rv_policy::move, cleanup);
  }
};

/// Any iterable will do, such as a filter.
template <>
struct type_caster<std::vector<ferrule::Parameter>>
    : ferrule::python::ValueCaster<std::vector<ferrule::Parameter>> {
  using List = list_caster<std::vector<ferrule::Parameter>, ferrule::Parameter>;
  static constexpr auto Name = io_name("collections.abc.Iterable[", "list[") +
                               make_caster<ferrule::Parameter>::Name + const_name("]");

  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
    const object items = steal(PySequence_List(source.ptr()));
    if (!items.is_valid()) PyErr_Clear();
    List list;
    if (!items.is_valid() || !list.from_python(items, flags, cleanup)) return false;
    value = std::move(list.value);
    return true;
  }
  static handle from_cpp(const std::vector<ferrule::Parameter>& all, rv_policy policy,
                         cleanup_list* cleanup) noexcept {
    return List::from_cpp(all, policy, cleanup);
  }
};

/// A number is no dtype, or `zeros(2, 3)` would be a vector of two.
template <>
struct type_caster<ferrule::DType> {
  NB_TYPE_CASTER(ferrule::DType, const_name<ferrule::DType>())

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* cleanup) noexcept {
    int64_t number = 0;
    if (!NB_CALL(enum_from_python)(NB_CTX_C(cleanup), &typeid(Value), source.ptr(), &number, 0))
      return false;
    value = static_cast<Value>(number);
    return true;
  }
  static handle from_cpp(Value dtype, rv_policy /*policy*/, cleanup_list* cleanup) noexcept {
    return NB_CALL(enum_from_cpp)(NB_CTX_C(cleanup), &typeid(Value), static_cast<int64_t>(dtype));
  }
};

template <>
struct type_caster<ferrule::Shape> : ferrule::python::ValueCaster<ferrule::Shape> {
  static constexpr auto Name = io_name("int | collections.abc.Sequence[int]", "tuple[int, ...]");

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value = ferrule::python::shape_from(source);
    return value.has_value();
  }
  static handle from_cpp(const ferrule::Shape& shape, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return ferrule::python::tuple_of(shape);
  }
};

template <>
struct type_caster<ferrule::Extents> : ferrule::python::ValueCaster<ferrule::Extents> {
  static constexpr auto Name = const_name("int | collections.abc.Sequence[int]");

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value = ferrule::python::shape_from(source);
    return value.has_value();
  }
  static handle from_cpp(const ferrule::Extents& extents, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    const ferrule::Dims& each = extents.values();
    return each.size() == 1 ? PyLong_FromLongLong(each[0]) : ferrule::python::tuple_of(each);
  }
};

template <>
struct type_caster<ferrule::Operand> : ferrule::python::ValueCaster<ferrule::Operand> {
  static constexpr auto Name = make_caster<ferrule::Tensor>::Name + const_name(" | float");

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* cleanup) noexcept {
    if (make_caster<ferrule::Tensor> tensor; tensor.from_python(source, 0, cleanup)) {
      value.emplace(static_cast<ferrule::Tensor&>(tensor));
    } else {
      value = ferrule::python::number_from(source);
    }
    return value.has_value();
  }
};

template <>
struct type_caster<ferrule::Seed> : ferrule::python::ValueCaster<ferrule::Seed> {
  using Pair = std::pair<uint64_t, uint64_t>;
  static constexpr auto Name = io_name("int | tuple[int, int]", "tuple[int, int]");

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    Pair parts;
    if (!try_cast(source, parts.first) && !try_cast(source, parts)) return false;
    value = {parts.first, parts.second};
    return true;
  }
  static handle from_cpp(ferrule::Seed seed, rv_policy policy, cleanup_list* cleanup) noexcept {
    return make_caster<Pair>::from_cpp(Pair(seed.value, seed.stream), policy, cleanup);
  }
};

/// A list of named things is a dict, in the same order.
template <class Named, class Item>
struct NamedCaster : ferrule::python::ValueCaster<std::vector<Named>> {
  static constexpr auto Name = io_name("collections.abc.Mapping[str, ", "dict[str, ") +
                               make_caster<Item>::Name + const_name("]");

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object items = steal(PyMapping_Items(source.ptr()));
    if (!items.is_valid()) PyErr_Clear();
    std::vector<std::pair<std::string, Item>> pairs;
    if (!items.is_valid() || !try_cast(items, pairs)) return false;
    this->value.emplace();
    for (const auto& [name, item] : pairs) this->value->push_back({name, item});
    return true;
  }
  static handle from_cpp(const std::vector<Named>& all, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept try {
    dict items;
    for (const auto& [name, item] : all) items[nanobind::cast(name)] = nanobind::cast(item);
    return items.release();
  } catch (const std::exception&) {
    return {};
  }
};
template <>
struct type_caster<std::vector<ferrule::NamedParameter>>
    : NamedCaster<ferrule::NamedParameter, ferrule::Parameter> {};
template <>
struct type_caster<std::vector<ferrule::NamedTensor>>
    : NamedCaster<ferrule::NamedTensor, ferrule::Tensor> {};

}  // namespace nanobind::detail

FERRULE_CHOICE(ferrule::Gelu, "exact", "tanh");
FERRULE_CHOICE(ferrule::Interpolation, "nearest", "bilinear");
FERRULE_CHOICE(ferrule::PadMode, "constant", "reflect", "edge", "wrap");
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
