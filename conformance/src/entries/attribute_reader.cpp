#include "entries/attribute_reader.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "registry/spelling.hpp"

namespace ferrule::conformance {
namespace {

using detail::Json;
using registry::in_quotes;

struct SpecialNumber {
  std::string_view token;
  double value;
};
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::array kSpecialNumbers{SpecialNumber{"NaN", std::numeric_limits<double>::quiet_NaN()},
                                     SpecialNumber{"Infinity", kInfinity},
                                     SpecialNumber{"-Infinity", -kInfinity}};

/// Strict JSON lacks these tokens, so they become strings.
std::string quote_special_numbers(std::string_view json) {
  std::string result;
  bool in_string = false;
  while (!json.empty()) {
    const auto* special = std::ranges::find_if(kSpecialNumbers, [&](const SpecialNumber& number) {
      return !in_string && json.starts_with(number.token);
    });
    if (special != kSpecialNumbers.end()) {
      result += in_quotes(special->token);
      json.remove_prefix(special->token.size());
      continue;
    }
    if (json[0] == '"') in_string = !in_string;
    const std::string_view piece = json.substr(0, json[0] == '\\' ? 2 : 1);
    result += piece;
    json.remove_prefix(piece.size());
  }
  return result;
}

[[noreturn]] void refuse_type(std::string_view name, std::string_view wanted) {
  throw InvalidCase(fmt::format("the attribute {} must be {}", in_quotes(name), wanted));
}

double as_real(std::string_view name, const Json& value) {
  if (value.kind == Json::Kind::integer || value.kind == Json::Kind::real) return value.real;
  for (const SpecialNumber& special : kSpecialNumbers) {
    if (value.text == special.token) return special.value;
  }
  refuse_type(name, "a number");
}

int64_t as_integer(std::string_view name, const Json& value) {
  if (value.kind != Json::Kind::integer && value.kind != Json::Kind::boolean) {
    refuse_type(name, "an integer");
  }
  return value.integer;
}

std::span<const Json> as_list(const Json& value) {
  if (value.kind == Json::Kind::array) return value.items;
  return {&value, 1};
}

}  // namespace

AttributeReader::AttributeReader(std::string_view json, std::string_view key) {
  constexpr size_t kMaxBytes = 100'000;
  if (json.size() > kMaxBytes) {
    throw InvalidCase(
        fmt::format("{}: it has {} bytes, and the limit is {}", key, json.size(), kMaxBytes));
  }
  object_ = detail::parse_json(key, quote_special_numbers(json));
  if (object_.kind != Json::Kind::object) {
    throw InvalidCase(fmt::format("{}: it is not a JSON object", key));
  }
}

const Json* AttributeReader::find(std::string_view name, bool required) {
  if (std::ranges::find(asked_, name) == asked_.end()) asked_.emplace_back(name);
  const Json* value = object_.find(name);
  if (value != nullptr && value->kind != Json::Kind::null) return value;
  if (required) throw InvalidCase(fmt::format("the attribute {} is missing", in_quotes(name)));
  return nullptr;
}

bool AttributeReader::has(std::string_view name) { return find(name, false) != nullptr; }

bool AttributeReader::has_text(std::string_view name) {
  const Json* value = find(name, false);
  return value != nullptr && value->kind == Json::Kind::string;
}

double AttributeReader::real(std::string_view name, std::optional<double> fallback) {
  const Json* value = find(name, !fallback);
  return value != nullptr ? as_real(name, *value) : *fallback;
}

int64_t AttributeReader::integer(std::string_view name, std::optional<int64_t> fallback) {
  const Json* value = find(name, !fallback);
  if (value == nullptr) return *fallback;
  if (as_list(*value).size() != 1) refuse_type(name, "one integer");
  return as_integer(name, as_list(*value)[0]);
}

bool AttributeReader::flag(std::string_view name, bool fallback) {
  const Json* value = find(name, false);
  if (value == nullptr) return fallback;
  if (value->kind != Json::Kind::boolean && value->kind != Json::Kind::integer) {
    refuse_type(name, "true or false");
  }
  return value->integer != 0;
}

std::string AttributeReader::text(std::string_view name,
                                  const std::optional<std::string>& fallback) {
  const Json* value = find(name, !fallback);
  if (value == nullptr) return *fallback;
  if (value->kind != Json::Kind::string) refuse_type(name, "a string");
  return value->text;
}

DType AttributeReader::dtype(std::string_view name, const std::optional<std::string>& fallback) {
  const std::string spelling = text(name, fallback);
  std::vector<std::string> known;
  for (int index = 0; index < FERRULE_DTYPE_COUNT; ++index) {
    const auto candidate = static_cast<DType>(index);
    if (known.emplace_back(to_string(candidate)) == spelling) return candidate;
  }
  throw InvalidCase(fmt::format("the attribute {} has the {}", in_quotes(name),
                                registry::unknown_name("dtype", spelling, known)));
}

Dims AttributeReader::dims(std::string_view name) {
  Dims result;
  for (const Json& item : as_list(*find(name, true))) result.push_back(as_integer(name, item));
  return result;
}

Dims AttributeReader::dims(std::string_view name, const Dims& fallback) {
  return has(name) ? dims(name) : fallback;
}

std::vector<double> AttributeReader::reals(std::string_view name) {
  std::vector<double> result;
  for (const Json& item : as_list(*find(name, true))) result.push_back(as_real(name, item));
  return result;
}

void AttributeReader::check_all_read() const {
  for (const Json& member : object_.items) {
    if (std::ranges::find(asked_, member.key) != asked_.end()) continue;
    throw InvalidCase(asked_.empty() ? fmt::format("unknown attribute {}; this op has none",
                                                   in_quotes(member.key))
                                     : registry::unknown_name("attribute", member.key, asked_));
  }
}

std::string json_number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  // As an integer, -0 would lose its sign.
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace ferrule::conformance
