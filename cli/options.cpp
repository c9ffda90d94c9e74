#include "options.hpp"

#include <cfloat>
#include <cmath>

namespace ferrule::cli {
namespace {

/// Parses a number from `min` to `max`, which NaN never is.
template <class T>
auto between(T min, T max) {
  return [=](const std::string& text) {
    const std::optional<T> value = parse_number<T>(text);
    return value >= min && value <= max ? value : std::nullopt;
  };
}

template <class T>
Option& whole_number(Options& options, const std::string& name, T& target, const std::string& help,
                     T min, T max) {
  const std::string usual = target >= min && target <= max ? std::to_string(target) : "";
  return options.add({name, "N", help, usual}, target,
                     fmt::format("a whole number from {} to {}", min, max), between(min, max));
}

std::optional<std::vector<int64_t>> parse_counts(const std::string& text) {
  const auto counts = map_to_vector(split_text(text, ','), [](const std::string& item) -> int64_t {
    return parse_number<int32_t>(item).value_or(0);
  });
  return std::ranges::min(counts) > 0 ? std::optional(counts) : std::nullopt;
}

std::optional<std::vector<std::string>> parse_names(const std::string& text) {
  const std::vector<std::string> names = split_text(text, ',');
  return std::ranges::count(names, "") == 0 ? std::optional(names) : std::nullopt;
}

std::optional<size_t> parse_size(const std::string& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = parse_number<double>(text.substr(0, digits));
  std::string unit = text.substr(digits);
  for (char& letter : unit) letter = ascii_upper(letter);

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
  return whole_number(*this, name, target, help, range.min, range.max);
}

Option& Options::seed(const std::string& name, uint64_t& target, const std::string& help) {
  return whole_number<uint64_t>(*this, name, target, help, 0, std::numeric_limits<uint64_t>::max());
}

Option& Options::integers(const std::string& name, std::vector<int64_t>& target,
                          const std::string& help) {
  return add({name, "N[,N...]", help}, target, "whole numbers above 0 with commas between them",
             &parse_counts);
}

Option& Options::size(const std::string& name, size_t& target, const std::string& help) {
  return add({name, "SIZE", help}, target, "a size such as 512K, 24M or 1.5G", &parse_size);
}

Option& Options::share(const std::string& name, std::optional<double>& target,
                       const std::string& help) {
  return add({name, "SHARE", help}, target, "at least 0 and below 1, such as 0.2",
             between(0.0, std::nextafter(1.0, 0.0)));
}

Option& Options::positive_number(const std::string& name, double& target, const std::string& help) {
  return add({name, "X", help, target > 0 ? fmt::format("{}", target) : ""}, target,
             "a finite number above 0", between(DBL_TRUE_MIN, DBL_MAX));
}

Option& Options::number(const std::string& name, double& target, const std::string& help,
                        double min, double max) {
  const std::string expected = std::isinf(max)
                                   ? fmt::format("a finite number of at least {:g}", min)
                                   : fmt::format("a number from {:g} to {:g}", min, max);
  return add({name, "X", help, fmt::format("{:g}", target)}, target, expected,
             between(min, std::min(max, DBL_MAX)));
}

Option& Options::path(const std::string& name, std::string& target, const std::string& help) {
  return add({name, "PATH", help, target}, target, "a path", [](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(text);
  });
}

Option& Options::model(const std::string& name, std::string& target, const std::string& help,
                       ModelFormat format) {
  return add({name, "PATH", help, target}, target, "a path", [format](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(locate_model(text, format));
  });
}

Option& Options::names(const std::string& name, std::vector<std::string>& target,
                       const std::string& help) {
  return add({name, "NAME[,NAME...]", help, join(target, ",")}, target,
             "one or more names with commas between them", &parse_names);
}

Option& Options::backends(const std::string& name, std::vector<std::string>& target,
                          const std::string& help) {
  return add({.name = name,
              .value_name = "NAME|LIBRARY",
              .help = help,
              .takes_many = true,
              .store = [&target](const std::string& text) { target.push_back(text); }});
}

}  // namespace ferrule::cli
