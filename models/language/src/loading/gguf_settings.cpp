#include <algorithm>

#include "loading/ollama.hpp"
#include "loading/settings.hpp"

namespace ferrule::language {
namespace {

class GgufSettings final : public Settings {
 public:
  explicit GgufSettings(const GgufFile& file)
      : Settings(file.path()),
        file_(file),
        prefix_(std::string(file.text("general.architecture")) + "."),
        ollama_(find_ollama_dialect(file)) {}

  bool is_list(const std::string& key) const override { return file_.is_array(full_name(key)); }
  bool is_null(const std::string& /*key*/) const override { return false; }

 private:
  static bool is_unprefixed(const std::string& key) { return key.starts_with("xielu."); }

  std::string full_name(const std::string& key) const override {
    if (is_unprefixed(key)) return key;
    const auto spelling = ollama_.spellings.find(key);
    return prefix_ + (spelling == ollama_.spellings.end() ? key : spelling->second);
  }
  /// Other keys are notes, or belong to the tokenizer.
  std::vector<std::string> significant_keys() const override {
    std::vector<std::string> keys;
    for (const std::string& key : file_.keys()) {
      if (key.starts_with(prefix_)) keys.push_back(key.substr(prefix_.size()));
      if (is_unprefixed(key)) keys.push_back(key);
    }
    for (const auto& [usual, spelling] : ollama_.spellings)
      std::ranges::replace(keys, spelling, usual);
    std::erase_if(keys,
                  [&](const std::string& key) { return is_vision_key(key) || !contains(key); });
    return keys;
  }
  bool contains(const std::string& key) const override {
    const auto corrected = ollama_.corrections.find(key);
    return corrected == ollama_.corrections.end() ? file_.contains(full_name(key))
                                                  : corrected->second.has_value();
  }
  double read_number(const std::string& key) const override {
    const auto corrected = ollama_.corrections.find(key);
    return corrected == ollama_.corrections.end() ? file_.real(full_name(key))
                                                  : corrected->second.value_or(0);
  }
  bool read_flag(const std::string& key) const override { return file_.boolean(full_name(key)); }
  std::string read_text(const std::string& key) const override {
    return std::string(file_.text(full_name(key)));
  }
  std::vector<double> read_numbers(const std::string& key) const override {
    try {
      return file_.reals(full_name(key));
    } catch (const InputError&) {
      // Only integers() reads booleans.
      const std::vector<int64_t> values = file_.integers(full_name(key));
      return {values.begin(), values.end()};
    }
  }
  std::vector<std::string> read_texts(const std::string& key) const override {
    const std::vector<std::string_view> values = file_.texts(full_name(key));
    return {values.begin(), values.end()};
  }

  GgufFile file_;
  std::string prefix_;
  OllamaDialect ollama_;
};

}  // namespace

std::unique_ptr<Settings> read_metadata(const GgufFile& file) {
  return std::make_unique<GgufSettings>(file);
}

}  // namespace ferrule::language
