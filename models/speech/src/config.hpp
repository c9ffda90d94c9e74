#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace ferrule::speech {

/// An object of a folder's JSON file. A setting that is bad, or missing without a fallback, is an
/// InputError that names it. Null counts as missing.
class Config {
 public:
  static Config read(const std::string& folder, const std::string& name);
  /// A missing file has no settings.
  static Config read_if_present(const std::string& folder, const std::string& name);

  bool has(std::string_view key) const { return !member(json_, key).is_null(); }
  /// A missing one has no settings.
  Config section(std::string_view key) const;

  int64_t whole(std::string_view key, int64_t least, int64_t most,
                std::optional<int64_t> fallback = {}) const;
  /// The extent of a tensor.
  int64_t size(std::string_view key, int64_t fallback) const {
    return whole(key, 1, 1 << 20, fallback);
  }
  int64_t layers(std::string_view key, int64_t fallback) const {
    return whole(key, 1, 256, fallback);
  }
  /// From a list, or from a text with commas.
  std::vector<int64_t> wholes(std::string_view key, int64_t least, int64_t most,
                              std::vector<int64_t> fallback = {}) const;
  double number(std::string_view key, double least, double most, double fallback) const;
  bool flag(std::string_view key, bool fallback) const;
  std::string text(std::string_view key, const std::string& fallback = "") const;

  /// Refuses any other value than this one, which alone is implemented.
  void expect(std::string_view key, const Json& value) const;
  /// `problem` follows the setting's name.
  [[noreturn]] void refuse_setting(std::string_view key, const std::string& problem) const;

 private:
  Config(std::string path, std::string prefix, Json json);

  std::string path_;
  std::string prefix_;
  Json json_;
};

}  // namespace ferrule::speech
