#include "json.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "ferrule/error.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

int results_descriptor = STDOUT_FILENO;

}  // namespace

Json::Json(double value) : text_(nlohmann::json(value).dump()) {}

Json::Json(const std::string& value)
    : text_(nlohmann::json(value).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {}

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
  if (dprintf(results_descriptor, "%s\n", text_.c_str()) < 0) {
    throw Error("cannot write the results to standard output");
  }
}

void Json::reserve_standard_output() {
  results_descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

}  // namespace ferrule::cli
