#include "loading/settings.hpp"

#include <cmath>
#include <limits>

#include "base/refuse.hpp"

namespace ferrule::language {

bool Settings::has(const std::string& key) {
  asked_.insert(key);
  return contains(key) && !is_null(key);
}

void Settings::require(const std::string& key) {
  if (!has(key)) refuse_setting(key, "is missing");
}

double Settings::number(const std::string& key, std::optional<double> fallback) {
  if (!has(key) && fallback) return *fallback;
  require(key);
  return read_number(key);
}

int64_t Settings::whole(const std::string& key, int64_t least, int64_t most,
                        std::optional<int64_t> fallback) {
  const double value = number(key, fallback);
  if (value != std::floor(value) || value < static_cast<double>(least) ||
      value > static_cast<double>(most)) {
    refuse_setting(
        key, fmt::format("is {}, but must be a whole number from {} to {}", value, least, most));
  }
  return static_cast<int64_t>(value);
}

double Settings::positive(const std::string& key, std::optional<double> fallback) {
  const double value = number(key, fallback);
  if (std::isnan(value) || value < std::numeric_limits<float>::min() ||
      value > std::numeric_limits<float>::max()) {
    refuse_setting(key, fmt::format("is {}, but must be positive and finite", value));
  }
  return value;
}

double Settings::positive_or_none(const std::string& key, double fallback) {
  if (!has(key)) return is_null(key) ? 0 : fallback;
  return read_number(key) == 0 ? 0 : positive(key);
}

bool Settings::flag(const std::string& key, bool fallback) {
  return has(key) ? read_flag(key) : fallback;
}

std::string Settings::text(const std::string& key, const std::optional<std::string>& fallback) {
  if (!has(key) && fallback) return *fallback;
  require(key);
  return read_text(key);
}

void Settings::require_length(const std::string& key, size_t length, size_t count) const {
  if (length == count) return;
  refuse_setting(key, fmt::format("has {} entries, but the model has {} layers", length, count));
}

std::vector<double> Settings::numbers(const std::string& key, size_t count) {
  require(key);
  std::vector<double> values =
      is_list(key) ? read_numbers(key) : std::vector<double>(count, read_number(key));
  require_length(key, values.size(), count);
  for (const double value : values) {
    if (!std::isfinite(value)) refuse_setting(key, fmt::format("holds {}", value));
  }
  return values;
}

std::vector<double> Settings::first_numbers(const std::string& key, size_t count) {
  require(key);
  std::vector<double> values = read_numbers(key);
  if (values.size() > count) values.resize(count);
  require_length(key, values.size(), count);
  return values;
}

std::vector<std::string> Settings::texts(const std::string& key, size_t count) {
  require(key);
  std::vector<std::string> values = read_texts(key);
  require_length(key, values.size(), count);
  return values;
}

void Settings::expect(const std::string& key, double value) {
  const double given = number(key, value);
  if (given == value) return;
  refuse_setting(key, fmt::format("is {}, but only {} is supported", given, value));
}

void Settings::expect_flag(const std::string& key, bool value) {
  if (flag(key, value) == value) return;
  refuse_setting(key, fmt::format("is {}, but only {} is supported", !value, value));
}

void Settings::refuse_leftovers() const {
  for (const std::string& key : significant_keys()) {
    if (asked_.contains(key)) continue;
    refuse_setting(key, "is not supported for this model, and to ignore it may give wrong output");
  }
}

void Settings::refuse_setting(const std::string& key, const std::string& problem) const {
  refuse("{}: the setting {} {}", path_, in_quotes(full_name(key)), problem);
}

}  // namespace ferrule::language
