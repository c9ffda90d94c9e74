#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/refuse.hpp"
#include "ferrule/shape.hpp"

namespace ferrule::conformance {

/// The case file is at fault, which must never pass for the op's own refusal.
class InvalidCase : public InputError {
 public:
  using InputError::InputError;
};

template <class... Values>
[[noreturn]] void refuse_case(fmt::format_string<const Values&...> format,
                              const Values&... values) {
  throw InvalidCase(fmt::vformat(format, fmt::make_format_args(values...)));
}

/// A case's attributes. One that is absent or null takes its fallback, and without that is an
/// InvalidCase, as is one of the wrong type.
class AttributeReader {
 public:
  /// Takes a JSON object, with NaN, Infinity and -Infinity as Python writes them. `key` names it
  /// in errors.
  explicit AttributeReader(std::string_view json, std::string_view key = "attrs");

  bool has(std::string_view name);
  bool has_text(std::string_view name);
  double real(std::string_view name, std::optional<double> fallback = {});
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false);
  std::string text(std::string_view name, const std::optional<std::string>& fallback = {});
  /// One of the words, and by default the first.
  std::string choice(std::string_view name, const std::vector<std::string>& words);
  DType dtype(std::string_view name, const std::optional<std::string>& fallback = {});
  /// A list of integers, or one alone.
  Dims dims(std::string_view name);
  Dims dims(std::string_view name, const Dims& fallback);
  /// A list of numbers, or one alone.
  std::vector<double> reals(std::string_view name);

  /// Throws InvalidCase for an attribute that nothing has asked for.
  void check_all_read() const;

 private:
  const nlohmann::ordered_json* find(std::string_view name, bool required);

  std::shared_ptr<const nlohmann::ordered_json> object_;
  std::vector<std::string> asked_;
};

/// A number as AttributeReader reads it back exactly.
std::string json_number(double value);

}  // namespace ferrule::conformance
