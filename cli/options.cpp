#include "options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "ferrule/error.hpp"
#include "registry/ascii.hpp"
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

std::optional<size_t> parse_size(const std::string& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = parse_number<double>(text.substr(0, digits));
  std::string unit = text.substr(digits);
  for (char& letter : unit) letter = registry::ascii_upper(letter);

  double scale = unit.empty() || unit == "B" ? 1 : 0;
  double power = 1;
  for (const std::string prefix : {"K", "M", "G", "T"}) {
    power *= 1024;
    if (unit == prefix || unit == prefix + "B" || unit == prefix + "IB") scale = power;
  }
  const double bytes = number.value_or(0) * scale;
  if (bytes < 1 || bytes >= static_cast<double>(SIZE_MAX)) return std::nullopt;
  return static_cast<size_t>(bytes);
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

Option& Options::integers(const std::string& name, std::vector<int64_t>& target,
                          const std::string& help) {
  return add({.name = name,
              .value_name = "N[,N...]",
              .help = help,
              .store = [name, &target](const std::string& text) {
                target.clear();
                for (const std::string& item : split(text, ',')) {
                  target.push_back(parse_number<int32_t>(item).value_or(0));
                  if (target.back() < 1) {
                    refuse(name, "whole numbers above 0 with commas between them", text);
                  }
                }
              }});
}

Option& Options::size(const std::string& name, size_t& target, const std::string& help) {
  return add({.name = name,
              .value_name = "SIZE",
              .help = help,
              .store = [name, &target](const std::string& text) {
                const std::optional<size_t> bytes = parse_size(text);
                if (!bytes) refuse(name, "a size such as 512K, 24M or 1.5G", text);
                target = *bytes;
              }});
}

Option& Options::share(const std::string& name, std::optional<double>& target,
                       const std::string& help) {
  return add({.name = name,
              .value_name = "SHARE",
              .help = help,
              .store = [name, &target](const std::string& text) {
                target = parse_number<double>(text);
                if (!target || std::isnan(*target) || *target < 0 || *target >= 1) {
                  refuse(name, "at least 0 and below 1, such as 0.2", text);
                }
              }});
}

Option& Options::positive_number(const std::string& name, double& target, const std::string& help) {
  return add({.name = name,
              .value_name = "X",
              .help = help,
              .default_text = target > 0 ? fmt::format("{}", target) : "",
              .store = [name, &target](const std::string& text) {
                const std::optional<double> value = parse_number<double>(text);
                if (!value || !std::isfinite(*value) || *value <= 0) {
                  refuse(name, "a finite number above 0", text);
                }
                target = *value;
              }});
}

Option& Options::number(const std::string& name, double& target, const std::string& help,
                        double min, double max) {
  return add({.name = name,
              .value_name = "X",
              .help = help,
              .default_text = fmt::format("{:g}", target),
              .store = [name, &target, min, max](const std::string& text) {
                const std::optional<double> value = parse_number<double>(text);
                if (!value || !std::isfinite(*value) || *value < min || *value > max) {
                  refuse(name,
                         std::isinf(max) ? fmt::format("a finite number of at least {:g}", min)
                                         : fmt::format("a number from {:g} to {:g}", min, max),
                         text);
                }
                target = *value;
              }});
}

Option& Options::text(const std::string& name, std::optional<std::string>& target,
                      const std::string& help) {
  return add({.name = name,
              .value_name = "TEXT",
              .help = help,
              .store = [&target](const std::string& text) { target = text; }});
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
