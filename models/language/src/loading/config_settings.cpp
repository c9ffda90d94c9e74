#include <algorithm>
#include <array>
#include <map>

#include "base/json.hpp"
#include "base/refuse.hpp"
#include "loading/settings.hpp"

namespace ferrule::language {
namespace {

// Tools leave all sorts of notes in a config, so no list of harmless keys can be complete. An
// unknown key counts if it is switched on and speaks of a part of the computation.
constexpr std::array kComputationWords{
    "activation", "alibi",        "attention",  "attn",   "bias",
    "clamp",      "clip",         "expert",     "head",   "layer",
    "logit",      "moe",          "multiplier", "norm",   "parallel_residual",
    "position",   "quantization", "rope",       "rotary", "scal",
    "softcap",    "window"};
constexpr std::array kHarmlessWords{"dropout", "implementation", "flash", "initializer",
                                    "output_attentions"};

bool mentions(const std::string& key, std::span<const char* const> words) {
  return std::ranges::any_of(words,
                             [&](const char* word) { return key.find(word) != std::string::npos; });
}

constexpr uintmax_t kLargestFile = 4'000'000;
/// Of an object whose members' names repeat it.
constexpr size_t kLongestObjectKey = 256;

class ConfigSettings final : public Settings {
 public:
  ConfigSettings(const std::string& path, const std::string& section)
      : Settings(path),
        prefix_(section.empty() ? "" : section + "."),
        root_(read_json(path, kLargestFile)) {
    if (!root_.is_object()) refuse("{}: it is not a JSON object", path);
    if (!section.empty()) {
      root_ = root_.value(section, Json());
      if (!root_.is_object())
        refuse("{}: the setting {} must be an object", path, in_quotes(section));
    }
    for (const auto& [key, value] : root_.items()) {
      values_.emplace(key, &value);
      if (key != "rope_scaling" && key != "rope_parameters") continue;
      if (!value.is_object() && !value.is_null()) refuse_setting(key, "must be an object");
      add_members(key, value);
      for (const auto& [kind, inner] : value.items()) add_members(key + "." + kind, inner);
    }
  }

  bool is_list(const std::string& key) const override { return at(key).is_array(); }
  bool is_null(const std::string& key) const override {
    return contains(key) && (at(key).is_null() || (at(key).is_object() && at(key).empty()));
  }

 private:
  void add_members(const std::string& key, const Json& value) {
    if (!value.is_object()) return;
    if (key.size() > kLongestObjectKey) {
      refuse_setting(key, fmt::format("has a name of more than {} bytes", kLongestObjectKey));
    }
    for (const auto& [name, member] : value.items()) values_.emplace(key + "." + name, &member);
  }

  const Json& at(const std::string& key) const { return *values_.at(key); }

  template <class T>
  T read(const std::string& key, const std::string& kind) const {
    try {
      return at(key).get<T>();
    } catch (const Json::type_error&) {
      refuse_setting(key, "must be " + kind);
    }
  }

  std::string full_name(const std::string& key) const override { return prefix_ + key; }
  std::vector<std::string> significant_keys() const override {
    std::vector<std::string> keys;
    for (const auto& [key, value] : values_) {
      const bool is_off = is_null(key) || *value == false || *value == 0;
      if (!is_off && mentions(key, kComputationWords) && !mentions(key, kHarmlessWords)) {
        keys.push_back(key);
      }
    }
    return keys;
  }
  bool contains(const std::string& key) const override { return values_.contains(key); }
  double read_number(const std::string& key) const override {
    return read<double>(key, "a number");
  }
  bool read_flag(const std::string& key) const override { return read<bool>(key, "true or false"); }
  std::string read_text(const std::string& key) const override {
    return read<std::string>(key, "a string");
  }
  std::vector<double> read_numbers(const std::string& key) const override {
    return read<std::vector<double>>(key, "a list of numbers");
  }
  std::vector<std::string> read_texts(const std::string& key) const override {
    return read<std::vector<std::string>>(key, "a list of strings");
  }

  std::string prefix_;
  Json root_;
  std::map<std::string, const Json*> values_;
};

}  // namespace

std::unique_ptr<Settings> read_config(const std::string& path, const std::string& section) {
  return std::make_unique<ConfigSettings>(path, section);
}

}  // namespace ferrule::language
