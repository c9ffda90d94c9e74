#pragma once

#include <optional>

#include "base/json.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(ferrule::Json& json, const std::optional<T>& value) {
    if (value) json = *value;
  }
};

namespace ferrule::cli {

/// Keeps standard output for print_json. Whatever else is written there from now on, by a plugin
/// for example, goes to standard error.
void reserve_output_for_json();

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// Writes one line, at once. It is ASCII, so that no character can end it or drive a terminal.
/// Bytes that are not UTF-8 become U+FFFD, and NaN and the infinities become null.
void print_json(const Json& value);

}  // namespace ferrule::cli
