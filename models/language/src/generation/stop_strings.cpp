#include "generation/stop_strings.hpp"

#include <algorithm>
#include <utility>

#include "base/refuse.hpp"
#include "base/unicode.hpp"

namespace ferrule::language {

StopStrings::StopStrings(std::vector<std::string> strings) : strings_(std::move(strings)) {
  for (const std::string& stop : strings_) {
    if (stop.empty()) refuse("a stop string cannot be empty");
    if (!is_utf8(stop)) refuse("the stop string {} is not UTF-8", in_quotes(stop));
  }
}

std::string StopStrings::push(std::string_view part) {
  if (found_) return {};
  for (const char byte : part) {
    held_ += byte;
    size_t longest = 0;
    for (const std::string& stop : strings_) {
      if (held_.ends_with(stop)) longest = std::max(longest, stop.size());
    }
    if (longest == 0) continue;
    found_ = true;
    held_.resize(held_.size() - longest);
    return finish();
  }

  const auto may_start_at = [this](size_t start) {
    const std::string_view rest = std::string_view(held_).substr(start);
    return std::ranges::any_of(strings_, [rest](auto& stop) { return stop.starts_with(rest); });
  };
  size_t safe = 0;
  while (safe < held_.size() && !may_start_at(safe)) ++safe;
  std::string passed = held_.substr(0, safe);
  held_.erase(0, safe);
  return passed;
}

std::string StopStrings::finish() { return std::exchange(held_, {}); }

}  // namespace ferrule::language
