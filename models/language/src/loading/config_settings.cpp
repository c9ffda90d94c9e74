#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "loading/settings.hpp"
#include "refuse.hpp"

namespace ferrule::language {
namespace {

using Json = nlohmann::json;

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
constexpr int kDeepestNesting = 64;
/// Of an object whose members' names repeat it.
constexpr size_t kLongestObjectKey = 256;

std::string read_file(const std::string& path) {
  // This also refuses a pipe or a device, which might never end.
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) refuse("{}: this is not a regular file", path);
  if (error) {
    refuse("{}: a model's folder needs it, but it cannot be read: {}", path, error.message());
  }
  if (size > kLargestFile) {
    refuse("{}: it has {} bytes, and the limit is {}", path, size, kLargestFile);
  }
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text))) {
    refuse("{}: it cannot be read: {}", path, std::generic_category().message(errno));
  }
  return text;
}

/// The library parses without recursion, but copies with it.
bool nests_deeper(const Json& value, int levels) {
  if (!value.is_structured()) return false;
  return levels == 0 || std::any_of(value.begin(), value.end(), [&](const Json& inner) {
           return nests_deeper(inner, levels - 1);
         });
}

Json parse(const std::string& path) {
  const std::string text = read_file(path);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    refuse("{}: it is UTF-16; save it as UTF-8", path);
  }
  if (text.starts_with("version https://git-lfs")) {
    refuse("{}: it is a Git LFS pointer; fetch the file with `git lfs pull`", path);
  }
  try {
    Json root = Json::parse(text);
    if (!root.is_object()) refuse("{}: it is not a JSON object", path);
    if (nests_deeper(root, kDeepestNesting)) {
      refuse("{}: its values nest more than {} deep", path, kDeepestNesting);
    }
    return root;
  } catch (const Json::exception& error) {
    // Drops the library's error code, and its echo of the input, which may be any bytes.
    constexpr size_t kLongestReason = 200;
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(' ') + 1);
    refuse("{}: it is not valid JSON: {}", path,
           reason.substr(0, std::min(reason.find("; last read"), kLongestReason)));
  }
}

class ConfigSettings final : public Settings {
 public:
  ConfigSettings(const std::string& path, const std::string& section)
      : Settings(path), prefix_(section.empty() ? "" : section + "."), root_(parse(path)) {
    if (!section.empty()) {
      root_ = root_.value(section, Json());
      if (!root_.is_object()) refuse("{}: the setting '{}' must be an object", path, section);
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
