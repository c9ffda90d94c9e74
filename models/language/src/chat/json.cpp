#include "base/json.hpp"

#include <cmath>

#include "base/refuse.hpp"
#include "base/unicode.hpp"
#include "ferrule/chat.hpp"

namespace ferrule::language {
namespace {

Message read_message(const Json& json) {
  if (!member(json, "role").is_string())
    refuse("it must be an object with a \"role\" that is a string");
  Message message;
  for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
    if (name == "role") {
      message.role = value.get<std::string>();
    } else if (name == "content" && value.is_string()) {
      message.content = value.get<std::string>();
    } else {
      message.fields[name] = TemplateValue::from_json(value.dump());
    }
  }
  // Templates print a missing content as nothing, which would hide a misspelled key.
  if (!json.contains("content") && message.role != "assistant" && !json.contains("tools")) {
    refuse("it has no \"content\"");
  }
  return message;
}

}  // namespace

TemplateValue::TemplateValue(double real) : json_(Json(real).dump()) {
  if (!std::isfinite(real)) refuse("a template's number must be finite, not {}", real);
}

TemplateValue::TemplateValue(const std::string& text) {
  if (!is_utf8(text)) refuse("{} is not UTF-8", in_quotes(text));
  json_ = Json(text).dump();
}

TemplateValue TemplateValue::from_json(std::string_view json) {
  TemplateValue value;
  value.json_ = parse_json("a template's value", json).dump();
  return value;
}

Chat Chat::from_json(std::string_view json) {
  const Json root = parse_json("the chat", json);
  const Json& messages = root.is_object() ? member(root, "messages") : root;
  if (!messages.is_array() || messages.empty()) {
    refuse("the chat must be a list of messages, or an object with such a list as \"messages\"");
  }
  Chat chat;
  for (const Json& message : messages) {
    chat.history.push_back(blame(fmt::format("message {}", chat.history.size() + 1),
                                 [&] { return read_message(message); }));
  }
  if (!root.is_object()) return chat;
  for (const auto& [name, value] : root.get_ref<const Json::object_t&>()) {
    if (name != "messages") chat.variables[name] = TemplateValue::from_json(value.dump());
  }
  return chat;
}

}  // namespace ferrule::language
