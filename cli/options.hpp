#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hub.hpp"
#include "text.hpp"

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
  /// It may be given several times, with one value each.
  bool repeats = false;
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
  template <class Text>
  Option& text(const std::string& name, Text& target, const std::string& help) {
    return add({.name = name,
                .value_name = "TEXT",
                .help = help,
                .store = [&target](const std::string& text) { target = text; }});
  }
  /// Not empty.
  Option& path(const std::string& name, std::string& target, const std::string& help);
  /// A path, or a Hugging Face name.
  Option& model(const std::string& name, std::string& target, const std::string& help,
                ModelFormat format = ModelFormat::folder);
  /// One value, with commas between its items.
  Option& names(const std::string& name, std::vector<std::string>& target, const std::string& help);

  /// Any number of positional arguments, each a backend's name or library.
  Option& backends(const std::string& name, std::vector<std::string>& target,
                   const std::string& help);

  template <class T>
  Option& choice(const std::string& name, T& target,
                 const std::vector<std::pair<std::string, T>>& choices, const std::string& help) {
    const auto words = map_to_vector(choices, &std::pair<std::string, T>::first);
    Option option{name, join(words, "|"), help};
    for (const auto& [word, value] : choices) {
      if (value == target) option.default_text = word;
    }
    return add(option, target, join(words, " or "), [choices](const std::string& text) {
      const auto found = std::ranges::find(choices, text, &std::pair<std::string, T>::first);
      return found != choices.end() ? std::optional<T>(found->second) : std::nullopt;
    });
  }

  /// For a kind of value that only one command has.
  Option& add(Option option);

  /// `parse` turns the text into a value, or into nothing if it is not what is `expected`.
  template <class T, class Parse>
  Option& add(Option option, T& target, const std::string& expected, const Parse& parse) {
    option.store = [name = option.name, &target, expected, parse](const std::string& text) {
      const auto value = parse(text);
      if (!value) refuse("{} must be {}, not {}", name, expected, in_quotes(text));
      target = *value;  // NOLINT(bugprone-optional-value-conversion): only some T are optional.
    };
    return add(std::move(option));
  }

  const std::vector<Option>& all() const { return options_; }

 private:
  std::vector<Option> options_;
};

}  // namespace ferrule::cli
