#pragma once

#include <initializer_list>
#include <optional>

#include "base/json.hpp"

namespace ferrule::tokenizer {

/// A value of a tree, which must outlive it, and its place there, such as "model.type". Reading it
/// as another type is an InputError that names the place.
struct Field {
  const Json* json;
  std::string place;

  bool boolean() const;
  int64_t integer() const;
  const std::string& text() const;
  std::vector<Field> elements() const;
  const Json::object_t& members() const;

  /// Nothing for a member that is missing or null.
  std::optional<Field> find(std::string_view name) const;
  Field at(std::string_view name) const;
  Field child(std::string_view name, const Json& value) const;
  bool flag(std::string_view name, bool otherwise = false) const;
  /// Refuses every other member.
  void allow_only(std::initializer_list<std::string_view> names) const;
  [[noreturn]] void refuse_as_unsupported() const;
};

}  // namespace ferrule::tokenizer
