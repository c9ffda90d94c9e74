#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule::detail {

/// A parsed JSON value. It keeps the JSON library, which is slow to compile, within one file.
struct Json {
  enum class Kind { null, boolean, integer, real, string, array, object };

  Kind kind = Kind::null;
  /// Of a boolean or an integer. A whole number beyond 64 signed bits is a real.
  int64_t integer = 0;
  /// Of an integer or a real.
  double real = 0;
  std::string text;
  /// An array's items or an object's members, in the order written.
  std::vector<Json> items;
  /// Of a member of an object.
  std::string key;

  /// An object's member, or null.
  const Json* find(std::string_view name) const;
};

/// Refuses bad syntax, repeated keys, and input that is deep or large enough to exhaust memory.
/// Errors start with `subject`.
Json parse_json(std::string_view subject, std::string_view text);

/// What the JSON library says is wrong, without its error code and its echo of the input, which may
/// be any bytes.
std::string_view json_fault(const std::exception& error);

/// A JSON string. Text that is not UTF-8 is an error that starts with `subject`.
std::string json_string(std::string_view subject, std::string_view text);

}  // namespace ferrule::detail
