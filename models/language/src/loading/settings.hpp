#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ferrule/gguf.hpp"

namespace ferrule::language {

/// A model's settings, from config.json or GGUF metadata. It notes which were asked for, so that
/// none is ignored in silence. A missing one without a fallback, or a bad one, is an InputError.
class Settings {
 public:
  virtual ~Settings() = default;
  Settings(const Settings&) = delete;
  Settings& operator=(const Settings&) = delete;

  /// Whether it is present and not null.
  bool has(const std::string& key);
  /// A whole number from `least` to `most`.
  int64_t whole(const std::string& key, int64_t least, int64_t most,
                std::optional<int64_t> fallback = {});
  /// Above 0, and within the range of f32.
  double positive(const std::string& key, std::optional<double> fallback = {});
  /// The same, but null and 0 give 0.
  double positive_or_none(const std::string& key, double fallback);
  bool flag(const std::string& key, bool fallback);
  std::string text(const std::string& key, const std::optional<std::string>& fallback = {});
  /// A list of this length, or one number for all.
  std::vector<double> numbers(const std::string& key, size_t count);
  /// The start of a list that may be longer.
  std::vector<double> first_numbers(const std::string& key, size_t count);
  std::vector<std::string> texts(const std::string& key, size_t count);

  /// Refuses any other value than this one, which alone is implemented.
  void expect(const std::string& key, double value);
  void expect_flag(const std::string& key, bool value);
  void ignore(const std::string& key) { asked_.insert(key); }
  /// Refuses the first setting that was never asked for and may change the result.
  void refuse_leftovers() const;
  /// `problem` follows the setting's name.
  [[noreturn]] void refuse_setting(const std::string& key, const std::string& problem) const;

  virtual bool is_list(const std::string& key) const = 0;
  virtual bool is_null(const std::string& key) const = 0;

 protected:
  explicit Settings(std::string path) : path_(std::move(path)) {}

  /// The key as the file spells it.
  virtual std::string full_name(const std::string& key) const { return key; }
  /// The keys that may change the result.
  virtual std::vector<std::string> significant_keys() const = 0;
  virtual bool contains(const std::string& key) const = 0;
  virtual double read_number(const std::string& key) const = 0;
  virtual bool read_flag(const std::string& key) const = 0;
  virtual std::string read_text(const std::string& key) const = 0;
  virtual std::vector<double> read_numbers(const std::string& key) const = 0;
  virtual std::vector<std::string> read_texts(const std::string& key) const = 0;

 private:
  double number(const std::string& key, std::optional<double> fallback);
  void require(const std::string& key);
  void require_length(const std::string& key, size_t length, size_t count) const;

  std::string path_;
  std::set<std::string> asked_;
};

/// The members of objects have dotted keys, such as "rope_scaling.factor". With a `section`,
/// the settings are those of that object alone.
std::unique_ptr<Settings> read_config(const std::string& path, const std::string& section = "");
/// Keys go without the architecture's prefix, and have llama.cpp's names even in Ollama's files.
std::unique_ptr<Settings> read_metadata(const GgufFile& file);

}  // namespace ferrule::language
