#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ferrule::cli {

/// One flag, option or positional argument, in terms that need no parsing library.
struct Option {
  /// "--width", or a positional argument's "MODEL".
  std::string name;
  /// Stands for the value in the help, such as "N". Empty for a flag, which takes no value.
  std::string value_name;
  std::string help;
  /// Shown in the help unless it is empty.
  std::string default_text;
  bool required = false;
  bool takes_many = false;
  /// Checks and stores one value. A bad one is an InputError.
  std::function<void(const std::string&)> store;
};

struct Range {
  int64_t min = 1;
  int64_t max = std::numeric_limits<int32_t>::max();
};

/// Declares a command's options. Each writes to a variable, whose present value is its default.
/// The returned reference lasts until the next declaration.
class Options {
 public:
  Option& flag(const std::string& name, bool& target, const std::string& help);
  /// A default outside the range stands for "not given", and is left out of the help.
  Option& integer(const std::string& name, int64_t& target, const std::string& help,
                  Range range = {});
  Option& seed(const std::string& name, uint64_t& target, const std::string& help);
  /// One value, with commas between whole numbers above 0.
  Option& integers(const std::string& name, std::vector<int64_t>& target, const std::string& help);
  /// Bytes, or a number with a binary unit: 512K, 24M, 24MB, 24MiB, 1.5G.
  Option& size(const std::string& name, size_t& target, const std::string& help);
  /// At least 0, and below 1.
  Option& share(const std::string& name, std::optional<double>& target, const std::string& help);
  /// Finite and above 0. A default of 0 stands for "not given".
  Option& positive_number(const std::string& name, double& target, const std::string& help);
  /// Finite, and from `min` to `max`, which may be infinite.
  Option& number(const std::string& name, double& target, const std::string& help, double min,
                 double max);
  /// Any text, even an empty one.
  Option& text(const std::string& name, std::optional<std::string>& target,
               const std::string& help);
  /// Not empty.
  Option& path(const std::string& name, std::string& target, const std::string& help);
  /// One value, with commas between its items.
  Option& names(const std::string& name, std::vector<std::string>& target, const std::string& help);

  template <class T>
  Option& choice(const std::string& name, T& target,
                 const std::vector<std::pair<std::string, T>>& choices, const std::string& help) {
    std::vector<std::string> words;
    std::string default_word;
    for (const auto& [word, value] : choices) {
      words.push_back(word);
      if (value == target) default_word = word;
    }
    return one_of(name, words, default_word, help,
                  [&target, choices](size_t index) { target = choices[index].second; });
  }

  /// For a kind of value that only one command has.
  Option& add(Option option);
  const std::vector<Option>& all() const { return options_; }

 private:
  Option& one_of(const std::string& name, const std::vector<std::string>& words,
                 const std::string& default_word, const std::string& help,
                 const std::function<void(size_t)>& choose);

  std::vector<Option> options_;
};

}  // namespace ferrule::cli
