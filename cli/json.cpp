#include "json.hpp"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "text.hpp"

namespace ferrule::cli {

Json::Json(double value) : text_(nlohmann::json(value).dump()) {}

Json::Json(const std::string& value)
    : text_(nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json Json::object(const Members& members) {
  std::vector<std::string> texts;
  texts.reserve(members.size());
  for (const auto& [key, value] : members) texts.push_back(Json(key).text_ + ": " + value.text_);
  Json result;
  result.text_ = "{" + join(texts, ", ") + "}";
  return result;
}

Json Json::array(const std::vector<Json>& items) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const Json& item : items) texts.push_back(item.text_);
  Json result;
  result.text_ = "[" + join(texts, ", ") + "]";
  return result;
}

void Json::print() const {
  std::puts(text_.c_str());
  std::fflush(stdout);
}

}  // namespace ferrule::cli
