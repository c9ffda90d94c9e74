#include "loading/settings.hpp"

namespace ferrule::language {
namespace {

class GgufSettings final : public Settings {
 public:
  explicit GgufSettings(const GgufFile& file)
      : Settings(file.path()),
        file_(file),
        prefix_(std::string(file.text("general.architecture")) + ".") {}

  bool is_list(const std::string& key) const override { return file_.is_array(full_name(key)); }
  bool is_null(const std::string& /*key*/) const override { return false; }

 private:
  static bool is_unprefixed(const std::string& key) { return key.starts_with("xielu."); }

  std::string full_name(const std::string& key) const override {
    return is_unprefixed(key) ? key : prefix_ + key;
  }
  /// Other keys are notes, or belong to the tokenizer.
  std::vector<std::string> significant_keys() const override {
    std::vector<std::string> keys;
    for (const std::string& key : file_.keys()) {
      if (key.starts_with(prefix_)) keys.push_back(key.substr(prefix_.size()));
      if (is_unprefixed(key)) keys.push_back(key);
    }
    return keys;
  }
  bool contains(const std::string& key) const override { return file_.contains(full_name(key)); }
  double read_number(const std::string& key) const override { return file_.real(full_name(key)); }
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
};

}  // namespace

std::unique_ptr<Settings> read_metadata(const GgufFile& file) {
  return std::make_unique<GgufSettings>(file);
}

}  // namespace ferrule::language
