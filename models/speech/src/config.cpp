#include "config.hpp"

#include <filesystem>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace ferrule::speech {

Config::Config(std::string path, std::string prefix, Json json)
    : path_(std::move(path)), prefix_(std::move(prefix)), json_(std::move(json)) {}

Config Config::read(const std::string& folder, const std::string& name) {
  constexpr size_t kLargestFile = 4'000'000;
  const std::string path = std::filesystem::path(folder) / name;
  Json json = read_json(path, kLargestFile);
  if (!json.is_object()) refuse("{}: it is not a JSON object", path);
  return {path, "", std::move(json)};
}

Config Config::read_if_present(const std::string& folder, const std::string& name) {
  const std::string path = std::filesystem::path(folder) / name;
  return is_present(path) ? read(folder, name) : Config(path, "", nullptr);
}

Config Config::section(std::string_view key) const {
  if (has(key) && !member(json_, key).is_object()) refuse_setting(key, "must be an object");
  return {path_, fmt::format("{}{}.", prefix_, key), member(json_, key)};
}

int64_t Config::whole(std::string_view key, int64_t least, int64_t most,
                      std::optional<int64_t> fallback) const {
  if (!has(key) && !fallback) refuse_setting(key, "is missing");
  const Json value = has(key) ? member(json_, key) : Json(*fallback);
  if (value.is_number_integer() && value >= least && value <= most) return value;
  refuse_setting(key, fmt::format("is {}, but must be a whole number from {} to {}",
                                  shortened(value.dump()), least, most));
}

std::vector<int64_t> Config::wholes(std::string_view key, int64_t least, int64_t most,
                                    std::vector<int64_t> fallback) const {
  if (!has(key)) return fallback;
  Json list = member(json_, key);
  if (list.is_string()) list = Json::parse("[" + list.get<std::string>() + "]", nullptr, false);
  const auto fits = [&](const Json& item) {
    return item.is_number_integer() && item >= least && item <= most;
  };
  if (list.is_array() && std::all_of(list.begin(), list.end(), fits)) return list;
  refuse_setting(key, fmt::format("must list whole numbers from {} to {}", least, most));
}

double Config::number(std::string_view key, double least, double most, double fallback) const {
  if (!has(key)) return fallback;
  const Json& value = member(json_, key);
  if (value.is_number() && value >= least && value <= most) return value;
  refuse_setting(key, fmt::format("must be a number from {} to {}", least, most));
}

bool Config::flag(std::string_view key, bool fallback) const {
  if (has(key) && !member(json_, key).is_boolean()) refuse_setting(key, "must be true or false");
  return has(key) ? member(json_, key).get<bool>() : fallback;
}

std::string Config::text(std::string_view key, const std::string& fallback) const {
  if (has(key) && !member(json_, key).is_string()) refuse_setting(key, "must be a string");
  return has(key) ? member(json_, key).get<std::string>() : fallback;
}

void Config::expect(std::string_view key, const Json& value) const {
  if (!has(key) || member(json_, key) == value) return;
  refuse_setting(key, fmt::format("is {}, but only {} is supported",
                                  shortened(member(json_, key).dump()), value.dump()));
}

void Config::refuse_setting(std::string_view key, const std::string& problem) const {
  refuse("{}: the setting \"{}{}\" {}", path_, prefix_, key, problem);
}

}  // namespace ferrule::speech
