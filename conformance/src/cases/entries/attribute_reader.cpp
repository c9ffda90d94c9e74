#include "cases/entries/attribute_reader.hpp"

#include <cmath>

#include "base/json.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"

namespace ferrule::conformance {
namespace {

using SpecialNumber = std::pair<std::string_view, double>;
constexpr std::array<SpecialNumber, 3> kSpecialNumbers{
    {{"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}}};

/// Strict JSON lacks these tokens, so they become strings.
std::string quote_special_numbers(std::string_view json) {
  std::string result;
  bool in_string = false;
  while (!json.empty()) {
    const auto* special = std::ranges::find_if(kSpecialNumbers, [&](const SpecialNumber& number) {
      return !in_string && json.starts_with(number.first);
    });
    if (special != kSpecialNumbers.end()) {
      result += in_quotes(special->first);
      json.remove_prefix(special->first.size());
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
  refuse_case("the attribute {} must be {}", in_quotes(name), wanted);
}

double as_real(std::string_view name, const Json& value) {
  if (value.is_number()) return value;
  for (const auto& [token, number] : kSpecialNumbers) {
    if (value == token) return number;
  }
  refuse_type(name, "a number");
}

int64_t as_integer(std::string_view name, const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (!value.is_number_integer()) refuse_type(name, "an integer");
  return value;
}

std::span<const Json> as_list(const Json& value) {
  if (value.is_array()) return value.get_ref<const Json::array_t&>();
  return {&value, 1};
}

}  // namespace

AttributeReader::AttributeReader(std::string_view json, std::string_view key) {
  constexpr size_t kMaxBytes = 100'000;
  if (json.size() > kMaxBytes) {
    refuse_case("{}: it has {} bytes, and the limit is {}", key, json.size(), kMaxBytes);
  }
  object_ = std::make_shared<Json>(parse_json(key, quote_special_numbers(json)));
  if (!object_->is_object()) refuse_case("{}: it is not a JSON object", key);
}

const Json* AttributeReader::find(std::string_view name, bool required) {
  if (std::ranges::find(asked_, name) == asked_.end()) asked_.emplace_back(name);
  if (const Json& value = member(*object_, name); !value.is_null()) return &value;
  if (required) refuse_case("the attribute {} is missing", in_quotes(name));
  return nullptr;
}

bool AttributeReader::has(std::string_view name) { return find(name, false) != nullptr; }

bool AttributeReader::has_text(std::string_view name) {
  const Json* value = find(name, false);
  return value != nullptr && value->is_string();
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
  if (!value->is_boolean() && !value->is_number_integer()) refuse_type(name, "true or false");
  return as_integer(name, *value) != 0;
}

std::string AttributeReader::text(std::string_view name,
                                  const std::optional<std::string>& fallback) {
  const Json* value = find(name, !fallback);
  if (value == nullptr) return *fallback;
  if (!value->is_string()) refuse_type(name, "a string");
  return *value;
}

std::string AttributeReader::choice(std::string_view name, const std::vector<std::string>& words) {
  std::string word = text(name, words.front());
  if (std::ranges::count(words, word) == 0) refuse_type(name, '"' + join(words, R"(" or ")") + '"');
  return word;
}

DType AttributeReader::dtype(std::string_view name, const std::optional<std::string>& fallback) {
  const std::string spelling = text(name, fallback);
  std::vector<std::string> known;
  for (int index = 0; index < FERRULE_DTYPE_COUNT; ++index) {
    const auto candidate = static_cast<DType>(index);
    if (known.emplace_back(to_string(candidate)) == spelling) return candidate;
  }
  refuse_case("the attribute {} has the {}", in_quotes(name),
              unknown_name("dtype", spelling, known));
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
  return map_to_vector(as_list(*find(name, true)), std::bind_front(as_real, name));
}

void AttributeReader::check_all_read() const {
  for (const auto& [key, value] : object_->items()) {
    if (std::ranges::find(asked_, key) != asked_.end()) continue;
    throw InvalidCase(asked_.empty()
                          ? fmt::format("unknown attribute {}; this op has none", in_quotes(key))
                          : unknown_name("attribute", key, asked_));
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
