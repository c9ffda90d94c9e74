#include "registry/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace ferrule::registry {
namespace {

constexpr size_t kMostNamesListed = 10;

int fold_case(char letter) { return std::tolower(static_cast<unsigned char>(letter)); }

// Levenshtein's, ignoring case.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (fold_case(letter) == fold_case(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string in_quotes(std::string_view text) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string result = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ') {
      result += {'\\', 'x', kHexDigits[byte / 16], kHexDigits[byte % 16]};
    } else {
      result += letter;
    }
  }
  return result + '"';
}

std::string unknown_name(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid) {
  std::string message = "unknown " + std::string(kind) + " " + in_quotes(name);
  if (valid.empty()) return message;
  const auto nearest = std::ranges::min_element(
      valid, {}, [&](const std::string& candidate) { return edit_distance(name, candidate); });
  message += "; did you mean " + in_quotes(*nearest) + "?";
  if (valid.size() > kMostNamesListed) return message;
  const char* separator = " (valid: ";
  for (const std::string& candidate : valid) message += std::exchange(separator, ", ") + candidate;
  return message + ")";
}

}  // namespace ferrule::registry
