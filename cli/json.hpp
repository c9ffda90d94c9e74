#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ferrule::cli {

/// A JSON value to print. It keeps the JSON library, which is slow to compile, in one file.
class Json {
 public:
  /// null
  Json() = default;
  Json(bool value) : text_(value ? "true" : "false") {}
  template <std::integral T>
  Json(T value) : text_(std::to_string(value)) {}
  /// NaN and the infinities become null.
  Json(double value);
  /// Written in ASCII, so that no character can end a line or drive a terminal. Bytes that are not
  /// UTF-8 become U+FFFD.
  Json(const std::string& value);
  Json(const char* value) : Json(std::string(value)) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <class T>
  Json(const std::vector<T>& items) : Json(array(std::vector<Json>(items.begin(), items.end()))) {}

  using Members = std::vector<std::pair<std::string, Json>>;
  static Json object(const Members& members);

  /// Writes one line to standard output, at once.
  void print() const;
  /// Keeps standard output for print(). Whatever else is written there from now on, by a plugin for
  /// example, goes to standard error.
  static void reserve_standard_output();

 private:
  static Json array(const std::vector<Json>& items);

  std::string text_ = "null";
};

}  // namespace ferrule::cli
