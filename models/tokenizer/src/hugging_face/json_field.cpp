#include "hugging_face/json_field.hpp"

#include <algorithm>

#include "base/refuse.hpp"

namespace ferrule::tokenizer {
namespace {

constexpr size_t kLongestKey = 100;

const Json& expect(const Field& field, bool fits, std::string_view description) {
  if (fits) return *field.json;
  refuse("{} must be {}", field.place.empty() ? "the top level" : field.place, description);
}

}  // namespace

bool Field::boolean() const { return expect(*this, json->is_boolean(), "true or false"); }

int64_t Field::integer() const { return expect(*this, json->is_number_integer(), "an integer"); }

const std::string& Field::text() const {
  return expect(*this, json->is_string(), "a text").get_ref<const std::string&>();
}

std::vector<Field> Field::elements() const {
  std::vector<Field> fields;
  for (const Json& value : expect(*this, json->is_array(), "an array")) {
    fields.push_back({&value, fmt::format("{}[{}]", place, fields.size())});
  }
  return fields;
}

const Json::object_t& Field::members() const {
  return expect(*this, json->is_object(), "an object").get_ref<const Json::object_t&>();
}

Field Field::child(std::string_view name, const Json& value) const {
  const bool is_plain =
      !name.empty() && name.size() < kLongestKey &&
      std::ranges::all_of(name, [](char byte) { return byte > ' ' && byte < 0x7F; });
  return {&value, (place.empty() ? "" : place + ".") +
                      (is_plain ? std::string(name) : in_quotes(name, kLongestKey))};
}

std::optional<Field> Field::find(std::string_view name) const {
  const Json& value = member(expect(*this, json->is_object(), "an object"), name);
  return value.is_null() ? std::nullopt : std::optional(child(name, value));
}

Field Field::at(std::string_view name) const {
  if (std::optional<Field> field = find(name)) return *field;
  refuse("{} is missing", child(name, *json).place);
}

bool Field::flag(std::string_view name, bool otherwise) const {
  const std::optional<Field> field = find(name);
  return field ? field->boolean() : otherwise;
}

void Field::allow_only(std::initializer_list<std::string_view> names) const {
  for (const auto& [name, value] : members()) {
    if (value.is_null() || std::ranges::count(names, name) != 0) continue;
    child(name, value).refuse_as_unsupported();
  }
}

void Field::refuse_as_unsupported() const {
  if (json->is_string()) refuse("{} is {}, which is not supported", place, in_quotes(text()));
  if (json->is_number()) refuse("{} is {}, which is not supported", place, json->get<double>());
  refuse("{} is not supported", place);
}

}  // namespace ferrule::tokenizer
