#include "options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "ferrule/error.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

// Decimal, whatever the locale, and with nothing left over.
template <class T>
std::optional<T> parse_number(const std::string& text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

[[noreturn]] void refuse(const std::string& name, const std::string& expected,
                         const std::string& text) {
  throw InputError(fmt::format("{} must be {}, not '{}'", name, expected, text));
}

template <class T>
Option whole_number(const std::string& name, T& target, const std::string& help, T min, T max) {
  return {.name = name,
          .value_name = "N",
          .help = help,
          .default_text = target >= min && target <= max ? std::to_string(target) : "",
          .store = [name, &target, min, max](const std::string& text) {
            const std::optional<T> value = parse_number<T>(text);
            if (!value || *value < min || *value > max) {
              refuse(name, fmt::format("a whole number from {} to {}", min, max), text);
            }
            target = *value;
          }};
}

}  // namespace

Option& Options::add(Option option) { return options_.emplace_back(std::move(option)); }

Option& Options::flag(const std::string& name, bool& target, const std::string& help) {
  return add(
      {.name = name, .help = help, .store = [&target](const std::string&) { target = true; }});
}

Option& Options::integer(const std::string& name, int64_t& target, const std::string& help,
                         Range range) {
  return add(whole_number(name, target, help, range.min, range.max));
}

Option& Options::seed(const std::string& name, uint64_t& target, const std::string& help) {
  return add(whole_number<uint64_t>(name, target, help, 0, std::numeric_limits<uint64_t>::max()));
}

Option& Options::positive_number(const std::string& name, double& target, const std::string& help) {
  return add({.name = name,
              .value_name = "X",
              .help = help,
              .default_text = fmt::format("{}", target),
              .store = [name, &target](const std::string& text) {
                const std::optional<double> value = parse_number<double>(text);
                if (!value || !std::isfinite(*value) || *value <= 0) {
                  refuse(name, "a finite number above 0", text);
                }
                target = *value;
              }});
}

Option& Options::path(const std::string& name, std::string& target, const std::string& help) {
  return add({.name = name,
              .value_name = "PATH",
              .help = help,
              .default_text = target,
              .store = [name, &target](const std::string& text) {
                if (text.empty()) refuse(name, "a path", text);
                target = text;
              }});
}

Option& Options::names(const std::string& name, std::vector<std::string>& target,
                       const std::string& help) {
  return add({.name = name,
              .value_name = "NAME[,NAME...]",
              .help = help,
              .default_text = join(target, ","),
              .store = [name, &target](const std::string& text) {
                target = split(text, ',');
                if (std::ranges::count(target, "") != 0) {
                  refuse(name, "one or more names with commas between them", text);
                }
              }});
}

Option& Options::one_of(const std::string& name, const std::vector<std::string>& words,
                        const std::string& default_word, const std::string& help,
                        const std::function<void(size_t)>& choose) {
  return add({.name = name,
              .value_name = join(words, "|"),
              .help = help,
              .default_text = default_word,
              .store = [name, words, choose](const std::string& text) {
                const auto found = std::ranges::find(words, text);
                if (found == words.end()) refuse(name, join(words, " or "), text);
                choose(found - words.begin());
              }});
}

}  // namespace ferrule::cli
